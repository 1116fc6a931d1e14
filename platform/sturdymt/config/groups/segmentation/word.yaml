name: word
size: 8000
