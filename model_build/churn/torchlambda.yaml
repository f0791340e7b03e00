name: churn
export: export.py
handler: table_classifier
engine: onnxruntime
labels: labels.txt
keep: [customer_id]
input:
  columns:
    - {name: months, mean: 24, stddev: 12}
    - {name: monthly_spend, fill: 60, mean: 60, stddev: 25}
    - {name: tickets, fill: 0, mean: 1.5, stddev: 1.5}
    - {name: plan, categories: [basic, plus, family]}
examples: [customers.csv]
