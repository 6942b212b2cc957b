"""Ordinary Python scripts, each of which must do the same warm as cold."""

# Run after each of the others, it must find the interpreter as a cold run does.
SURVEY = """
import builtins, csv, decimal, gc, locale, logging, os, signal, socket, sys, tempfile, warnings
print(sorted(globals()), os.getcwd(), sys.argv, sys.path)
print(sorted(item for item in os.environ.items() if item[0] != "TIDEPOOL_RUN"))
print(sys.stdout.encoding, sys.stdout.errors, sys.stdout.line_buffering, "é\\n", sys.stdin.read())
print(sys.stdout is sys.__stdout__, sys.excepthook is sys.__excepthook__, sys.getrecursionlimit())
print(logging.root.handlers, logging.root.level, logging.root.manager.disable)
print("app" in logging.root.manager.loggerDict, logging.Formatter.converter.__name__)
print([one for one in warnings.filters if one[0] == "error"], hasattr(builtins, "shared"))
print(decimal.getcontext().prec, socket.getdefaulttimeout(), csv.field_size_limit(), gc.isenabled())
print(signal.getsignal(signal.SIGTERM), os.umask(0o22), locale.setlocale(locale.LC_ALL))
print(tempfile.gettempdir(), [name for name in sys.modules if name.startswith("helper")])
"""

BESIDE = {
    "helper.py": """
        import os, sys
        WHO = sys.argv[1:], os.environ["TIDEPOOL_PARAM_WHO"]
        calls = []
        def fail():
            raise KeyError("no such customer")
    """,
    "helper_package/__init__.py": "from . import inner",
    "helper_package/inner.py": "import sys; print('imported for', sys.argv[1])",
    "helper_broken.py": "def (",
    "lib/helper_elsewhere.py": "import sys; WHO = sys.argv[1]",
}

# These leave the process fit for the next run.
EVERYWHERE = {
    "arguments and input": "import sys; print(sys.argv, repr(sys.stdin.read()))",
    "bytes": "import sys; sys.stdout.buffer.write(bytes(range(256)) + sys.stdin.buffer.read())",
    "input left unread": "print(input())",
    "main": """
        import __main__, sys
        print(__name__, __file__, __spec__, __package__, list(globals()), sys.path[0])
        print(vars(__main__) is globals(), type(__loader__), type(__builtins__))
    """,
    "exit code": "import sys; print('x'); print('why', file=sys.stderr); sys.exit(3)",
    "traceback": "import helper\nhelper.fail()",
    "own modules": """
        import helper, helper_package, sys
        sys.path.insert(0, "lib")
        import helper_elsewhere
        helper.calls.append(1)
        print(helper.WHO, helper.calls, helper_elsewhere.WHO)
    """,
    "child processes": """
        import subprocess, sys
        print("before", flush=True)
        subprocess.run([sys.executable, "-c", "print('child read', len(open(0).read()))"])
        print("after")
    """,
    "C library": """
        import ctypes, os
        c = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
        c.puts(b"from C")
        print("from Python", c.getchar())
    """,
    "atexit": """
        import atexit, os
        atexit.register(print, "last")
        atexit.register(os.write, 1, b"raw")
        @atexit.register
        def dropped():
            print("never")
        atexit.unregister(dropped)
        print("first")
    """,
    "folder and environment": """
        import os, sys
        os.chdir("lib")
        os.environ["LEAKED"] = sys.argv[1]
        os.environ["PATH"] += "x"
        os.putenv("ALSO_LEAKED", "1")
        del os.environ["FROM_CONFIG"]
    """,
    "logging": """
        import logging, sys, time
        logging.basicConfig(stream=sys.stdout, level="INFO", format=sys.argv[1] + " %(message)s")
        logging.Formatter.converter = time.gmtime
        logging.getLogger("app").addHandler(logging.StreamHandler(sys.stdout))
        logging.getLogger("app").info("once each")
        logging.disable(logging.ERROR)
    """,
    "rewrapped output": """
        import io, sys
        sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-16")
        print("é")
    """,
    "closed streams": "import os, sys; print(1); sys.stdout.close(); os.close(0); os.close(2)",
    "guessed descriptors": """
        import os
        for number in range(3, 64):
            try:
                os.write(number, b"done 9\\n")
            except OSError:
                pass
        print("done 7\\nready", os.read(0, 4))
    """,
}

ON_LINUX = {
    "exit with text": "raise SystemExit('no luck')",
    "exit past 255": "raise SystemExit(259)",
    "syntax error": "print(",
    "syntax error in a module": "import helper_broken",
    "missing module": "import no_such_module",
    "chained": "try:\n    1 / 0\nexcept Exception as e:\n    raise ValueError('a\\nb') from e",
    "argparse": "import argparse; argparse.ArgumentParser().parse_args()",
    "excepthook": "import sys; sys.excepthook = lambda *a: print('oh', file=sys.stderr); 1 / 0",
    "warnings": "import warnings; warnings.warn('once'); warnings.simplefilter('error'); exit(1)",
    "fileinput": "import fileinput; print([line for line in fileinput.input('-')])",
    "named streams": "open('/dev/stdout', 'w').write(open('/dev/stdin').read())",
    "reconfigured": """
        import sys
        sys.stdout.reconfigure(encoding="latin-1", newline="\\r\\n")
        print("é")
    """,
    "detached": """
        import codecs, sys
        sys.stdout = codecs.getwriter("utf-8")(sys.stdout.detach())
        print("é")
    """,
    "redirected": "import os; print(1, flush=True); os.dup2(os.open(os.devnull, 1), 1); print(2)",
    "tee class": """
        import sys
        class Loud:
            def write(self, text):
                sys.__stdout__.write(text.upper())
            def flush(self):
                pass
        sys.stdout = Loud()
        print("quiet")
    """,
    "finalizers": """
        import os, sys, tempfile
        GREETING = "bye"
        class Last:
            def __del__(self):
                print(GREETING)
        last = Last()
        scratch = tempfile.TemporaryDirectory(dir=".", prefix="scratch")
        print(sum(name.startswith("scratch") for name in os.listdir()))
    """,
    "unclosed file": "def f(): pass\nout = open(1, 'w', closefd=False)\nout.write('kept')",
    "output finished by its finalizer": """
        import gzip, io, sys
        sys.stdout = io.TextIOWrapper(gzip.GzipFile("", "w", 9, sys.stdout.buffer, mtime=0))
        print("packed")
    """,
    "unwritable output": """
        import os, sys
        if sys.argv[1] == "Ann":
            os.close(1)
        print("for", sys.argv[1])
    """,
    "variables of a child": "import os; os.system('echo $TIDEPOOL_PARAM_WHO')",
    "settings": """
        import builtins, csv, decimal, gc, locale, os, signal, socket, sys, tempfile
        builtins.shared = 1
        decimal.getcontext().prec = 3
        socket.setdefaulttimeout(1)
        csv.field_size_limit(10)
        gc.disable()
        signal.signal(signal.SIGTERM, lambda *_: None)
        signal.alarm(1)
        os.umask(0o77)
        locale.setlocale(locale.LC_ALL, "C")
        sys.setrecursionlimit(500)
        tempfile.tempdir = "."
    """,
    "putenv": "import os; os.system('echo [$ALSO_LEAKED$LEAKED]'); os.putenv('ALSO_LEAKED', '1')",
    "time zone": """
        import os, time
        print(time.strftime("%H", time.localtime(0)))
        os.environ["TZ"] = "XXX-9"
        time.tzset()
    """,
    "seed": "import random; print(random.random() == 0.13436424411240122); random.seed(1)",
    "dictConfig": """
        import logging.config, sys
        handler = {"class": "logging.StreamHandler", "stream": sys.stdout}
        root = {"handlers": ["out"]}
        logging.config.dictConfig({"version": 1, "handlers": {"out": handler}, "root": root})
        logging.getLogger("app.db").warning("heard")
    """,
    "buffered log": """
        import logging.handlers, sys
        class Shouting(logging.Formatter):
            def format(self, record):
                return record.msg.upper()
        target = logging.StreamHandler(sys.stdout)
        target.setFormatter(Shouting())
        logging.root.addHandler(logging.handlers.MemoryHandler(9, target=target))
        logging.warning("at the end")
    """,
    "classes": """
        import dataclasses, enum, pickle, typing
        class Colour(enum.Enum):
            RED = 1
        @dataclasses.dataclass
        class Row:
            colour: typing.Optional[Colour]
        print(pickle.loads(pickle.dumps(Row(Colour.RED))), typing.List[Row])
    """,
    "asyncio": """
        import asyncio
        loop = asyncio.get_event_loop_policy().get_event_loop()
        print(loop.run_until_complete(asyncio.sleep(0, "awake")))
        loop.close()
    """,
    "thread pool": """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(2) as pool:
            print(list(pool.map(abs, [-1, -2])))
    """,
    "process pool": """
        import multiprocessing
        def square(x):
            return x * x
        if __name__ == "__main__":
            multiprocessing.set_start_method("fork")
            with multiprocessing.Pool(2) as pool:
                print(pool.map(square, range(4)))
    """,
    "fork": "import os\nif os.fork():\n    os.wait()\nprint('both')",
    "sqlite": "import sqlite3; print(sqlite3.connect(':memory:').execute('select 1').fetchall())",
    "loguru": """
        import sys
        from loguru import logger
        logger.remove(0)
        print(logger.add(sys.stdout, format=sys.argv[1] + " {message}"))
        logger.info("once")
    """,
    "pandas options": """
        import pandas
        print(pandas.Series([1 / 3]))
        pandas.set_option("display.float_format", lambda number: f"{number:.1f}")
    """,
    "fileinput left open": "import fileinput; print(next(fileinput.input('-')))",
    "thread that is told to end": """
        import atexit, threading
        over = threading.Event()
        threading.Thread(target=over.wait, daemon=True).start()
        atexit.register(over.set)
    """,
    "pandas": """
        import pandas, sys
        table = pandas.read_csv(sys.stdin, header=None)
        print(table.apply(lambda row: len(row[0]), axis=1).describe().to_json())
    """,
}

# These use their process up.
LAST_EVERYWHERE = {
    "os._exit": "import os; print('kept', flush=True); print('lost'); os._exit(0)",
    "unfinished thread": """
        import atexit, threading
        def late():
            threading.main_thread().join()
            print("late")
        threading.Thread(target=late).start()
        atexit.register(print, "later")
    """,
    "background child": """
        import subprocess, sys
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        print("not held")
    """,
}

LAST_ON_LINUX = {
    "crash": "import os; os.kill(os.getpid(), 9)",
    "interrupt": "raise KeyboardInterrupt",
    "all descriptors closed": "import os; print('x', flush=True); os.closerange(3, 999); exit(4)",
    "daemon thread": """
        import threading
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        print(threading.active_count())
    """,
    "open thread pool": """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor()
        print(pool.submit(abs, -1).result())
    """,
    "broken library": "import os; print('x'); del os.pipe",
    "patched library": """
        import json
        plain = json.dumps
        json.dumps = lambda value: "<" + plain(value) + ">"
        print(json.dumps(1))
    """,
    "filter": """
        import os, subprocess
        sort = subprocess.Popen("sort", stdin=subprocess.PIPE)
        os.dup2(sort.stdin.fileno(), 1)
        print("b\\na")
    """,
}
