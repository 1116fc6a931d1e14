# @package _global_
# Tatoeba and four years of news, scored on later news.
data:
  name: tatoeba-news
  source: tatoeba
  train: [tatoeba, newstest2008, newstest2009, newstest2010, newstest2011]
  dev: newstest2012
  test: newstest2013
train:
  steps: 4000
