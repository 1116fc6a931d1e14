name: dcd
_target_: sturdymt_models.objectives.dcd.DualChannel
alpha: 0.9
beta: 1-alpha
