# 31,000 pairs of English and German news and talks: enough to adapt a trained model, and too few to train one.
name: news
source: newstest2008
train: [newstest2008, newstest2009, newstest2010, newstest2011, newstest2015, newstest2016, newstest2017, newstest2019,
        newstest2020, iwslt17-dev2010, iwslt17-tst2010, iwslt17-tst2011, iwslt17-tst2012, iwslt17-tst2013,
        iwslt17-tst2014, iwslt17-tst2015]
dev: newstest2012
test: newstest2014
