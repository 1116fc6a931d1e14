# Europarl v7, Common Crawl and News Commentary v9. Dev is newstest2013, and test the full newstest2014.
name: wmt14
source: wmt14
