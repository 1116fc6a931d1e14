name: multi30k
source: multi30k
