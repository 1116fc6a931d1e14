# Your own corpus: set data.train. Without data.dev and data.test, they are held out from it.
name: files
source: files
