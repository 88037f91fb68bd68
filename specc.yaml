# yaml-language-server: $schema=schemas/specc.schema.json
format: 1
trainer: "2.3"
