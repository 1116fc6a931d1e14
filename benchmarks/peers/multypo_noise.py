"""multypo's keyboard typos on a tenth of a file's words. Usage: multypo_noise.py FILE"""

import sys
from pathlib import Path

from multypo import MultiTypoGenerator

if __name__ == "__main__":
    generator = MultiTypoGenerator("english", use_excluding_set=False, typo_distribution={"replace": 1.0})
    with Path(sys.argv[1]).open(encoding="utf-8", newline="\n") as lines:
        sys.stdout.writelines(f"{generator.insert_typos(line[:-1], 0.1)}\n" for line in lines)
