"""Maps the top-level `recipes/` and `exported/` folders into the `zoo` package."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["zoo", "zoo.*"]), "zoo.recipes", "zoo.exported"],
    package_dir={"zoo.recipes": "recipes", "zoo.exported": "exported"},
    package_data={
        "zoo": ["py.typed", "evaluation/*.html", "evaluation/*.js"],
        "zoo.exported": ["*.json", "*/*"],
    },
)
