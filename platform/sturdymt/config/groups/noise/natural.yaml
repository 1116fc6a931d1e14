kind: natural
