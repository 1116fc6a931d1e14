name: char
size: 8000
