import ast
from pathlib import Path

import zoo

# A package may import only from those before it.
ORDER = (
    "errors files importing machine data ops losses decoding networks metrics export families models "
    "training evaluation cli"
)


def test_imports_point_one_way():
    rank, root = {name: at for at, name in enumerate(ORDER.split())}, Path(zoo.__file__).parent
    checked = 0
    for path in root.glob("*/**/*.py"):
        own = path.relative_to(root).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("zoo."):
                assert rank[node.module.split(".")[1]] <= rank[own], f"{path} imports {node.module}"
                checked += 1
    assert checked > 100
