# @package _global_
# Dev and test are held out, since everyday sentences teach too little about news for a score on it to show much.
data:
  name: tatoeba
  source: tatoeba
train:
  steps: 4000
