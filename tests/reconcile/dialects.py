"""Random edits to realistic files. Every name is a unique marker such as `m12x` that can be followed."""

import re
from typing import NamedTuple

LATER_SEEDS = 1_000_000
MARKER = re.compile(r"\bm\d+x\b")


def markers(text):
    return set(MARKER.findall(text or ""))


def modules(text):
    """Whoever adds a name to another branch's import needs its module too."""
    return set(re.findall(r"lib\.(m\d+x)", text))


def block_around(old, new):
    """The markers in the `if` block that an edit is in, which has no name of its own."""
    at = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(old))
    blocks = re.finditer(r"^(?=(( +)if .*\n(?:\2 .*\n)*))", old, re.MULTILINE)
    return {marker for block in blocks if block.start() < at <= block.end(1) + 20 for marker in markers(block[1])}


class Edit(NamedTuple):
    text: str
    within: str | None = None  # the marker of the function or import that it is part of


def spliced(text, start, end, new):
    return text[:start] + new + text[end:]


class Dialect:
    """Each edit takes the text, a random generator and a maker of markers, and returns None if it does not apply."""

    edits = ()
    later_edits = ()  # only for seeds from LATER_SEEDS on, so that earlier seeds keep their histories
    tidyings = ()

    def pick(self, pattern, text, rng):
        found = list(re.finditer(pattern, text, re.MULTILINE))
        return rng.choice(found) if found else None

    def owner(self, text, at):
        return None

    def places(self, text):
        """For each marker that is a statement or an element, what it lies in."""
        return {}

    def is_well_formed(self, text):
        return True

    def remove(self, pattern, text, rng):
        found = self.pick(pattern, text, rng)
        return found and Edit(spliced(text, *found.span(), ""), self.owner(text, found.start()))

    def change_value(self, text, rng, fresh):
        found = self.pick(self.value, text, rng)
        return found and Edit(spliced(text, *found.span(1), fresh()), self.owner(text, found.start()))


class Notes(Dialect):
    path = "notes.txt"
    edits = ("add_line", "add_line", "add_paragraph", "remove_line", "change_value")
    value = r"= (m\d+x)$"

    def start(self, fresh):
        return "".join(f"[{fresh()}]\n{fresh()} = {fresh()}\n- {fresh()}\n- {fresh()}\n--\n\n" for _ in range(3))

    def add_line(self, text, rng, fresh):
        at = self.pick(r"^", text, rng).start()
        return Edit(spliced(text, at, at, f"- {fresh()}\n"))

    def add_paragraph(self, text, rng, fresh):
        at = self.pick(r"^(?=\[)|\Z", text, rng).start()
        return Edit(spliced(text, at, at, f"[{fresh()}]\n- {fresh()}\n--\n\n"))

    def remove_line(self, text, rng, fresh):
        return self.remove(r"^- .*\n", text, rng)

    def change_value(self, text, rng, fresh):
        found = self.pick(r"^(m\d+x) = (m\d+x)$", text, rng)
        return found and Edit(spliced(text, *found.span(2), fresh()))


class Code(Dialect):
    edits = (
        *("add_import", "add_name", "add_function", "add_statement", "add_block", "add_parameter"),
        *("remove_import", "remove_function", "remove_statement", "change_value"),
    )
    later_edits = ("remove_item", "replace_item")
    tidyings = ("sort_imports", "reformat")
    value = r"run\(['\"](m\d+x)"

    def owner(self, text, at):
        before = [m for m in re.finditer(self.function, text, re.MULTILINE) if m.start() < at < m.end()]
        return MARKER.search(before[0][0])[0] if before else None

    def places(self, text):
        found = {}
        for statement in re.findall(self.imports, text, re.MULTILINE):
            source = re.search(r"lib\.m\d+x|vue|os", statement)
            found |= dict.fromkeys(markers(statement), source and source[0])
        for function in re.finditer("^" + self.function.lstrip(r"^\n"), text, re.MULTILINE):
            name = MARKER.search(function[0])[0]
            for call in re.finditer(self.value, function[0]):
                found[call[1]] = name, self.depth(function[0][: call.start()])
        return found

    def is_well_formed(self, text):
        functions = re.findall(self.function, text, re.MULTILINE)
        return all(each.count("return done") == 1 for each in functions) and not re.search(r"(?m)^m\d+x", text)

    def styled(self, text, snippet):
        """A snippet in the style of the text that it joins."""
        return self.format(snippet) if self.is_formatted(text) else snippet

    def add_import(self, text, rng, fresh):
        if not (found := self.pick(self.imports, text, rng)):
            return None
        at = rng.choice(found.span())
        return Edit(spliced(text, at, at, self.styled(text, self.new_import(rng, fresh))))

    def add_to_list(self, found, text, rng, name):
        items = MARKER.findall(found[1])
        items.insert(rng.choice([len(items), rng.randint(0, len(items))]), name)
        text = spliced(text, *found.span(1), ", ".join(items))
        return self.wrap(text) if self.is_formatted(text) else text

    def add_name(self, text, rng, fresh):
        found = self.pick(self.names, text, rng)
        module = found and re.search(r"lib\.(m\d+x)", found[0])
        return found and Edit(self.add_to_list(found, text, rng, fresh()), module and module[1])

    def add_parameter(self, text, rng, fresh):
        found = self.pick(self.parameters, text, rng)
        return found and Edit(self.add_to_list(found, text, rng, fresh()), MARKER.search(found[0])[0])

    def remove_item(self, text, rng, fresh, replace=False):
        """An imported name or a parameter."""
        found = self.pick(rng.choice([self.names, self.parameters]), text, rng)
        items = MARKER.findall(found[1]) if found else []
        if len(items) < 2:
            return None
        at = rng.randrange(len(items))
        items[at : at + 1] = [fresh()] if replace else []
        edited = spliced(text, *found.span(1), ", ".join(items))
        within = (markers(found[0]) - markers(found[1]) or {None}).pop()
        return Edit(self.wrap(edited) if self.is_formatted(text) else edited, within)

    def replace_item(self, text, rng, fresh):
        return self.remove_item(text, rng, fresh, replace=True)

    def add_function(self, text, rng, fresh):
        at = self.pick(rf"{self.function}|{self.last_setting}", text, rng).end()
        return Edit(spliced(text, at, at, self.styled(text, self.new_function(rng, fresh))))

    def add_statement(self, text, rng, fresh, snippet="run('{}')\n"):
        found = self.pick(r"^( +)(?:run\(|return done|if )", text, rng)
        if not found:
            return None
        lines = self.styled(text, snippet.format(fresh())).splitlines(keepends=True)
        added = "".join(found[1] + line for line in lines)
        return Edit(spliced(text, found.start(), found.start(), added), self.owner(text, found.start()))

    def add_block(self, text, rng, fresh):
        return self.add_statement(text, rng, fresh, self.block)

    def remove_import(self, text, rng, fresh):
        return self.remove(self.removable_import, text, rng)

    def remove_function(self, text, rng, fresh):
        return self.remove(self.function, text, rng)

    def remove_statement(self, text, rng, fresh):
        return self.remove(r"^ +run\(.*\n", text, rng)

    def sort_imports(self, text, rng, fresh):
        found = list(re.finditer(self.imports, text, re.MULTILINE))
        if not found:
            return None
        block = sorted((m[0] for m in found), key=lambda line: MARKER.findall(line)[-1][::-1])
        text = spliced(text, found[0].start(), found[-1].end(), "".join(block))

        def sort_names(m):
            names = iter(sorted(MARKER.findall(m[1]), key=lambda name: name[::-1]))
            return spliced(m[0], m.start(1) - m.start(), m.end(1) - m.start(), MARKER.sub(lambda _: next(names), m[1]))

        return Edit(re.sub(self.names, sort_names, text, flags=re.MULTILINE))

    def reformat(self, text, rng, fresh):
        return None if self.is_formatted(text) else Edit(self.format(text))

    def is_formatted(self, text):
        return '"setting"' in text


class TypeScript(Code):
    path = "app.ts"
    imports = r"^import [^'\"]*['\"].*\n"
    removable_import = r"^import [^'\"]*['\"]lib\..*\n"
    names = r"^import \{ ?([^}]*?) ?\} from .*"
    function = r"^\nexport function [^{]*\{\n(?: .*\n)*\}\n"
    last_setting = r"^const mode.*\n"
    parameters = r"^export function m\d+x\(([^)]*)\)"
    block = "if (ready) {{\n  run('{}')\n}}\n"

    def start(self, fresh):
        head = f"import {{ {fresh()}, {fresh()} }} from 'vue'\nimport {fresh()} from 'lib.{fresh()}'\n"
        body = "  run('{}')\n  if (ready) {{\n    run('{}')\n  }}\n  return done\n"
        functions = "".join(
            f"\nexport function {fresh()}({p}) {{\n{body.format(fresh(), fresh())}}}\n" for p in ("", fresh())
        )
        return f"{head}import {{ {fresh()} }} from 'lib.{fresh()}'\n\nconst mode = 'setting'\n{functions}"

    def depth(self, before):
        return before.count("{") - before.count("}")

    def new_import(self, rng, fresh):
        return rng.choice(["import {} from 'lib.{}'\n", "import {{ {} }} from 'lib.{}'\n"]).format(fresh(), fresh())

    def new_function(self, rng, fresh):
        return f"\nexport function {fresh()}() {{\n  run('{fresh()}')\n  return done\n}}\n"

    def format(self, text):
        text = re.sub(r"^ +", lambda m: m[0] * 2, text.replace("'", '"'), flags=re.MULTILINE)
        return self.wrap(re.sub(r'(["\)]|done)$', r"\1;", text, flags=re.MULTILINE))

    def wrap(self, text):
        def wrapped(m):
            items = MARKER.findall(m[2])
            return m[0] if len(items) < 3 else m[1] + "\n" + "".join(f"    {item},\n" for item in items) + m[3]

        return re.sub(r"(import \{|function m\d+x\()([^})]*)([})])", wrapped, text)


class Vue(TypeScript):
    path = "App.vue"
    edits = (*Code.edits, "add_element", "add_element", "add_section", "remove_element", "change_title")

    def start(self, fresh):
        items = "".join(f"      <li>{fresh()}</li>\n" for _ in range(2))
        template = f"  <main>\n    <h1>{fresh()}</h1>\n    <ul>\n{items}    </ul>\n  </main>\n"
        return f'<script setup lang="ts">\n{super().start(fresh)}</script>\n\n<template>\n{template}</template>\n'

    def owner(self, text, at):
        sections = re.finditer(r'<section id="(m\d+x)">(?s:.*?)</section>', text)
        return next((m[1] for m in sections if m.start() < at < m.end()), super().owner(text, at))

    def places(self, text):
        items = re.finditer(r"<li>(m\d+x)", text)
        return super().places(text) | {item[1]: self.owner(text, item.start()) for item in items}

    def add_element(self, text, rng, fresh):
        found = self.pick(r"^( +)<(?:li>|(/)ul>)", text, rng)
        indent = found[1] + ("    " if self.is_formatted(text) else "  ") * bool(found[2])
        at = found.start()
        return Edit(spliced(text, at, at, f"{indent}<li>{fresh()}</li>\n"), self.owner(text, at))

    def add_section(self, text, rng, fresh):
        at = self.pick(r"^ +</main>|^ +<section", text, rng).start()
        items = f"      <ul>\n        <li>{fresh()}</li>\n      </ul>\n"
        return Edit(spliced(text, at, at, self.styled(text, f'    <section id="{fresh()}">\n{items}    </section>\n')))

    def remove_element(self, text, rng, fresh):
        return self.remove(r"^ +<li>.*\n", text, rng)

    def change_title(self, text, rng, fresh):
        return Edit(spliced(text, *self.pick(r"<h1>(m\d+x)", text, rng).span(1), fresh()))


class Python(Code):
    path = "app.py"
    imports = r"^(?:from \S+ )?import (?:\([^)]*\)|.*)\n"
    removable_import = r"^(?:from lib\.\S+ import (?:\([^)]*\)|.*)|import .*)\n"
    names = r"^from \S+ import (\([^)]*\)|.*)"
    function = r"^\n\ndef [^:]*:\n(?: .*\n)*"
    last_setting = r"^mode.*\n"
    parameters = r"^def m\d+x\(([^)]*)\)"
    block = "if ready:\n    run('{}')\n    check()\n"

    def start(self, fresh):
        head = f"import {fresh()}\nfrom os import {fresh()}, {fresh()}\nfrom lib.{fresh()} import {fresh()}\n"
        body = "    run('{}')\n    if ready:\n        run('{}')\n        check()\n    return done\n"
        functions = "".join(f"\n\ndef {fresh()}({p}):\n{body.format(fresh(), fresh())}" for p in ("", fresh()))
        return f"{head}\nmode = 'setting'\n{functions}"

    def depth(self, before):
        return len(before.rpartition("\n")[2]) // 4

    def is_well_formed(self, text):
        blocks = re.finditer(r"^(?=( +)if .*\n((?:\1 .*\n)*))", text, re.MULTILINE)
        ends = ((block[2].splitlines(), f"{block[1]}    check()") for block in blocks)
        return super().is_well_formed(text) and all(
            lines.count(last) == 1 and lines[-1] == last for lines, last in ends
        )

    def new_import(self, rng, fresh):
        return f"import {fresh()}\n" if rng.random() < 0.5 else f"from lib.{fresh()} import {fresh()}\n"

    def new_function(self, rng, fresh):
        return f"\n\ndef {fresh()}():\n    run('{fresh()}')\n    return done\n"

    def format(self, text):
        return self.wrap(text.replace("'", '"'))

    def wrap(self, text):
        def wrapped(m):
            items = MARKER.findall(m[2])
            return m[0] if len(items) < 3 else m[1] + "(\n" + "".join(f"    {item},\n" for item in items) + ")"

        return re.sub(r"^(from \S+ import |def m\d+x)(\([^)]*\)|.*)", wrapped, text, flags=re.MULTILINE)


class Json(Dialect):
    path = "package.json"
    edits = ("add_member", "add_member", "remove_member", "change_value")
    value = r': "(m\d+x)"'

    def start(self, fresh):
        groups = (",\n".join(f'    "{fresh()}": "{fresh()}"' for _ in range(3)) for _ in range(2))
        return '{{\n  "scripts": {{\n{}\n  }},\n  "dependencies": {{\n{}\n  }}\n}}\n'.format(*groups)

    def places(self, text):
        return {found[0]: found.start() > text.index('"dependencies"') for found in MARKER.finditer(text)}

    def change_group(self, text, rng, change):
        found = self.pick(r'^    "(?s:.*?)(?=\n  \})', text, rng)
        members = found[0].split(",\n")
        change(members)
        return Edit(spliced(text, *found.span(), ",\n".join(members))) if members else None

    def add_member(self, text, rng, fresh):
        member = f'    "{fresh()}": "{fresh()}"'
        return self.change_group(text, rng, lambda m: m.insert(rng.choice([len(m), rng.randrange(len(m))]), member))

    def remove_member(self, text, rng, fresh):
        return self.change_group(text, rng, lambda m: len(m) > 2 and m.pop(rng.randrange(len(m))))

    def change_value(self, text, rng, fresh):
        found = self.pick(r'"(m\d+x)": "(m\d+x)"', text, rng)
        return Edit(spliced(text, *found.span(2), fresh()), found[1])


DIALECTS = (TypeScript(), Python(), Vue(), Notes(), Json())
