# Your own corpus: set data.train, data.dev and data.test.
name: files
source: files
