"""YAML to Config."""

from cmreport.config.loading import ConfigSource, load_config, load_report_options
from cmreport.config.schema import Config

__all__ = ["Config", "ConfigSource", "load_config", "load_report_options"]
