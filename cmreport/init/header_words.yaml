# The usual words in the names of columns and files: meaning, then language, then words between spaces.
# Letter case and accents do not matter. Write a phrase without its spaces. The lists are model-written.

truth:
  en: true truth truths actual actuals gold golden obs observed gt ground reference references ref expected
    real solution correct human manual annotated annotation ytest
  it: reale reali vero vera veri vere verità effettivo effettiva atteso attesa osservato osservata corretto
    corretta riferimento
  fa: واقعی حقیقی صحیح درست مرجع طلایی اصلی
  es: reales verdadero verdadera verdad esperado esperada observado observada correcto correcta
  pt: verdadeiro verdadeira verdade correto correta gabarito
  fr: vrai vraie vérité réel réelle attendu attendue observé observée
  de: wahr wahre wahrer wahres wahrheit tatsächlich tatsächliche tatsächlicher echt echte erwartet soll
  nl: werkelijk werkelijke echte
  pl: prawdziwa prawdziwy rzeczywista rzeczywisty
  ru: истинный истинная истина реальный реальная фактический факт правильный эталон
  tr: gerçek doğru beklenen
  id: aktual asli sebenarnya
  vi: thựctế nhãnthật
  ar: الحقيقي حقيقية الحقيقية فعلي الفعلي الفعلية الصحيح
  hi: वास्तविक सही
  zh: 真实 真實 实际 實際 标注 標註 正确 正確 真值
  ja: 正解 実際 実測 真の
  ko: 정답 실제
# The truth, unless another column has a better claim.
label:
  en: label labels target targets class classes y outcome diagnosis category tag tags
  it: etichetta etichette classe categoria diagnosi esito
  fa: برچسب کلاس دسته رده طبقه هدف
  es: etiqueta clase objetivo
  pt: rótulo alvo
  fr: étiquette catégorie cible
  de: klasse kategorie ziel
  pl: etykieta klasa
  ru: метка класс категория
  tr: etiket sınıf
  id: kelas kategori
  vi: nhãn
  ar: فئة الفئة تصنيف التصنيف
  hi: लेबल वर्ग
  zh: 标签 標籤 类别 類別
  ja: ラベル クラス
  ko: 라벨 레이블 클래스
prediction:
  en: pred preds predict predicts predicted prediction predictions hat estimate estimated guess guessed
    hypothesis hyp classified proposed submission inferred detected
  it: predetto predetta predetti predette predizione predizioni previsto prevista previsione previsioni
    stimato stimata
  fa: پیشبینی پیشبینیشده تخمین تخمینی
  es: predicción predicciones predicho predicha pronóstico estimado
  pt: predição previsão predito predita
  fr: prédit prédite prévu prévue prévision
  de: vorhersage vorhergesagt vorhergesagte vorhergesagter vorhergesagtes prognose
  nl: voorspeld voorspelde voorspelling
  pl: predykcja przewidywana przewidywany
  ru: предсказание предсказанный предсказанная предсказано прогноз
  tr: tahmin
  id: prediksi
  vi: dựđoán
  ar: تنبؤ التنبؤ توقع التوقع المتوقع المتوقعة
  hi: अनुमानित पूर्वानुमान भविष्यवाणी
  zh: 预测 預測 识别结果
  ja: 予測 推定 推論
  ko: 예측
# The prediction, unless another column has a better claim.
output:
  en: response output outputs result decision forecast completion generation generated reply extracted parsed
    model llm gpt
  it: risposta risultato uscita
  fa: خروجی نتیجه
  es: respuesta resultado salida
  pt: resposta saída
  fr: réponse résultat sortie
  de: ausgabe ergebnis
  ru: результат
  id: hasil
  zh: 输出 结果
  ja: 出力 結果
  ko: 결과 출력
# The truth beside an output, and the prediction beside a truth.
answer:
  en: answer answers
  fa: پاسخ جواب
  de: antwort
  ru: ответ
  zh: 答案 回答
score:
  en: score scores prob probs proba probas probability probabilities p pr confidence conf risk margin logit
    logits rating
  it: punteggio probabilità confidenza
  fa: احتمال امتیاز اطمینان
  es: probabilidad puntuación confianza
  pt: probabilidade confiança
  fr: probabilité confiance
  de: wahrscheinlichkeit konfidenz
  ru: вероятность уверенность
  tr: olasılık
  id: probabilitas skor
  ar: الاحتمال
  zh: 概率 機率 置信度 得分 分数
  ja: 確率 スコア 確信度
  ko: 확률 점수
logit:
  en: logit logits
# Whether the answer was right, as the log itself judged.
grade:
  en: acc accuracy accurate correct correctness success match matched hit right passed
  it: corretto corretta esatto giusto
  fa: صحیح درست
  es: correcto acierto
  pt: correto acertou
  de: korrekt richtig
  ru: верно правильно
  id: benar
  zh: 是否正确 是否正確
  ja: 正誤
id:
  en: id ids uid key uuid guid index idx row case sample filename fname file path image img
  it: identificativo indice immagine
  fa: شناسه ردیف
  es: archivo imagen
  fr: identifiant fichier
  de: datei
  ru: файл
  zh: 编号 序号 文件名 路径
  ja: 番号
model:
  en: model classifier algorithm method learner estimator system config
  it: modello classificatore algoritmo metodo
  fa: مدل الگوریتم روش
  es: modelo
  fr: modèle
  de: modell
  ru: модель
  zh: 模型
  ja: モデル
  ko: 모델
# The three kinds of `repeats`.
retrained:
  en: seed run repeat rep repetition replicate
  it: seme ripetizione
  es: semilla
readers:
  en: reader rater annotator observer radiologist
  it: lettore valutatore
  fa: ارزیاب
resampled:
  en: trial attempt
fold:
  en: fold folds kfold resample cv
part:
  en: part shard chunk batch
# The values of a column that splits the cases.
training:
  en: train training tr
  it: addestramento
  fa: آموزش
  es: entrenamiento
  pt: treino
validation:
  en: val valid validation dev development calibration
  it: validazione
  fa: اعتبارسنجی
  es: validación
test:
  en: test testing holdout heldout eval
  fa: آزمون تست
  es: prueba
  pt: teste
person:
  en: patient subject user participant speaker customer
  it: paziente soggetto utente cliente
  fa: بیمار کاربر
  es: paciente
count:
  en: n count counts freq frequency cases
  it: conteggio frequenza casi
  fa: تعداد فراوانی
weight:
  en: weight weights
  it: peso
  fa: وزن
# Where in a recording or a text a case is.
offset:
  en: begin start end offset onset time timestamp window segment frame
sentence:
  en: sentence sent
  it: frase
  fa: جمله
# What a case took. Less is better.
expense:
  en: latency cost tokens duration elapsed
  it: latenza costo durata
  fa: هزینه تأخیر
# A matrix's rows and columns that hold no class.
summary:
  en: total totals sum precision recall accuracy support error errors
  it: totale somma
  fa: جمع مجموع
