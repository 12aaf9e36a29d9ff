import pytest

from nodes.code.grammars import grammar_for
from nodes.code.outline import definitions_in

SAMPLES = {
    "a.py": (
        "MAX_TRIES = 3\nclass Cart:\n    async def add_item(self):\n        total = 1\n",
        "MAX_TRIES:1 Cart:2 add_item:3",
    ),
    "a.ts": (
        "export default async function load() {\n  if (x) {\n  }\n}\nexport const useCart = () => {\n}\n"
        "interface Props {\n}\nclass Shop {\n  private total(items: Item[]): number {\n  }\n}\n",
        "load:1 useCart:5 Props:7 Shop:9 total:10",
    ),
    "a.go": ("type Store struct {\n}\nfunc (s *Store) Save() {\n}\nfunc main() {}\n", "Store:1 Save:3 main:5"),
    "a.rs": ("pub(crate) struct Db;\nimpl Db {\n    pub async fn open() {}\n}\n", "Db:1 open:3"),
    "a.rb": ("module Shop\n  class Admin::Cart\n    def self.empty\n    end\n  end\nend\n", "Shop:1 Cart:2 empty:3"),
    "A.java": (
        "public final class Cart {\n    public List<Item> items() {\n        return build(x);\n        new Thing(y);\n    }\n}\n",
        "Cart:1 items:2",
    ),
    "A.cs": (
        "public sealed class Cart\n{\n    public async Task<int> CountAsync(int x) => x;\n    public int Size { get; }\n}\n",
        "Cart:1 CountAsync:3 Size:4",
    ),
    "a.kt": ("data class Cart(val x: Int)\nsuspend fun Cart.total() = 1\n", "Cart:1 x:1 total:2"),
    "a.php": ("<?php\nfinal class Cart\n{\n    public static function make()\n    {\n    }\n}\n", "Cart:2 make:4"),
    "a.c": ("int declared(void);\nstatic char *\nread_line(int fd)\n{\n\tcall(fd);\n}\n", "declared:1 read_line:3"),
    "a.ex": ("defmodule Shop.Cart do\n  defp total(x) do\n    x\n  end\nend\n", "Cart:1 total:2"),
    "a.sql": ('create table if not exists "orders" (\n  id integer\n);\n', "orders:1"),
    "a.css": (".cart-total {\n  color: #fff;\n}\n", "cart-total:1"),
    "a.sh": ("deploy() {\n}\n", "deploy:1"),
    "notes.md": ("def looks_like_code():\n", ""),
}


@pytest.mark.parametrize("path", SAMPLES)
def test_definitions_are_found_with_their_lines(path):
    text, expected = SAMPLES[path]
    assert " ".join(f"{found.name}:{found.line}" for found in definitions_in(path, text)) == expected


@pytest.mark.parametrize("path", [path for path in SAMPLES if grammar_for(path)])
def test_the_samples_are_whole_programs(path):
    """How a grammar recovers from an error changes from release to release."""
    assert not grammar_for(path).parse(SAMPLES[path][0]).root_node.has_error


@pytest.mark.parametrize("path", ["a.ts", "a.sh", "a.css", "a.sql"])
def test_hostile_text_defines_nothing(path):
    assert not definitions_in(path, " " * 200_000 + "\n" * 50_000 + "(" * 100_000 + "\n" + "<" * 100_000)
