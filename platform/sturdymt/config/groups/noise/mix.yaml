kind: natural+swap+insert+delete+substitute+case
rate: 0.3
fresh: true
