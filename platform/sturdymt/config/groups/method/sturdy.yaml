# @package _global_
defaults:
  - override /noise: broad

method:
  name: sturdy
  _target_: sturdymt_models.objectives.sturdy.Sturdy
