import sys

from greeter.phrases import greeting


def main():
    language, name = sys.argv[1:]
    print(greeting(language).format(name=name))
