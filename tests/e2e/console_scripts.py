"""Programs from Debian's packages, none written for tidepool, and two inputs for each."""

CODE = b"import os,sys\nx=[1,\n 2]\nprint( sys.argv )\n", b"import re, abc\ndef  f(a):return b\n"
PROSE = b"Title\n=====\n\nSome *teh* text.\n", b"- one\n- **two** recieve\n"
TEXT = "Größe und Länge für die Küche".encode("latin-1"), "王小明的报告在这里".encode()
TABLE = b"name,amount\nAnn,233.75\nBob,1\n", b"city,size\nOslo,7\n"
DOCUMENTS = b'{"id": 1}', b'{"id": [2], "more": 3}'

BESIDE = {
    "schema.json": '{"properties": {"id": {"type": "integer"}}}',
    "patch.json": '[{"op": "add", "path": "/new", "value": 1}]',
    "pointer.txt": "/id",
}

# By package: the command in /usr/bin, and its inputs.
SCRIPTS = {
    "black": ("black -q -", CODE),
    "codespell": ("codespell -", PROSE),
    "csvkit": ("csvjson", TABLE),
    "flake8": ("flake8 -", CODE),
    "isort": ("isort -", CODE),
    "pycodestyle": ("pycodestyle -", CODE),
    "pyflakes3": ("pyflakes3", CODE),
    "python3-autopep8": ("autopep8 -", CODE),
    "python3-chardet": ("chardetect", TEXT),
    "python3-charset-normalizer": ("normalizer -m /dev/stdin", TEXT),
    "python3-docutils": ("rst2pseudoxml", PROSE),
    "python3-html2text": ("html2markdown.py3", (b"<h1>One</h1>", b"<ul><li>two</li></ul>")),
    "python3-json-pointer": ("jsonpointer -f pointer.txt -", DOCUMENTS),
    "python3-jsonpatch": ("jsonpatch - patch.json", DOCUMENTS),
    "python3-jsonschema": ("jsonschema schema.json", DOCUMENTS),
    "python3-markdown": ("markdown_py", PROSE),
    "python3-markdown2": ("markdown2", PROSE),
    "python3-pygments": ("pygmentize -l python -f html", CODE),
    "python3-qrcode": ("python3-qr --ascii", (b"one", b"two")),
    "python3-tabulate": ("tabulate -s , -1", TABLE),
    "sqlformat": ("sqlformat -r -", (b"select a,b from t where c=1", b"delete from u")),
    "yamllint": ("yamllint -", (b"a: 1\na: 2\n", b"---\nb:   [1 ]\n")),
    "yapf3": ("yapf3", CODE),
}
