"""A small application with layers, families and a history of adding to them."""

OWNERS = {"tool": ["label", "on_hand", "shelf_code", "bought_at"], "food": ["label", "shelf_code", "bought_at"]}
SERVICES = ("matrix", "pushover", "gotify", "signal", "zulip")
FLAGS = ("show-all", "line-range", "squeeze-blank", "tab-width", "file-name")


def camel(name):
    """Convert a snake_case name to camelCase."""
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


def layers(owner, fields):
    """Return the model, schema, TypeScript type and page of the entity `owner`, each listing `fields`."""

    def lines(pattern):
        return "".join(pattern.format(name=name, camel=camel(name)) + "\n" for name in fields)

    kind = owner.title()
    return {
        f"app/models/{owner}.py": f"class {kind}(Base):\n" + lines("    {name} = mapped_column(String)"),
        f"app/schema/{owner}.py": f"class {kind}Out(BaseModel):\n" + lines("    {name}: str"),
        f"web/types/{owner}.ts": f"export interface {kind} {{\n" + lines("  {camel}: string;") + "}\n",
        f"web/pages/{owner}.vue": "<template>\n" + lines(f'  <input v-model="{owner}.{{camel}}" />') + "</template>\n",
    }


def migration(number, owner, fields):
    """Return a migration file that adds `fields` to the table of `owner`."""
    steps = "".join(f'    op.add_column("{owner}s", Column("{name}"))\n' for name in fields)
    return {f"app/migrations/{number:04}_{owner}.py": f"def upgrade():\n{steps}"}


def service(name):
    """Return the two files of one notification service."""
    return {
        f"app/services/{name}/transport.py": f"class {name.title()}(Transport):\n    def notify(self, alert):\n        post(alert)\n",
        f"app/services/{name}/views.py": f"def add_{name}(request):\n    return render(request)\n",
    }


def registers(names):
    """Return the two files in which every notification service must be listed."""
    return {
        "app/channels.py": "TRANSPORTS = {\n"
        + "".join(f'    "{name}": "app.services.{name}.transport.{name.title()}",\n' for name in names)
        + "}\n",
        "app/urls.py": "urlpatterns = [\n"
        + "".join(f'    include("app.services.{name}.views"),\n' for name in names)
        + "]\n",
    }


def command_line(flags):
    """Return a command-line parser and a shell completion script that both list `flags`."""
    return {
        "app/cli.py": "def build(parser):\n" + "".join(f'    parser.add_argument("--{flag}")\n' for flag in flags),
        "completions/pantry.fish": "".join(f"complete -c pantry -l {flag}\n" for flag in flags),
    }


def build(git_repo):
    """Commit the application's history, one addition a commit, and return each commit's id by what it added."""
    start = {"README.md": "# Pantry\n", "app/people.py": "class Cook:\n    on_hand = False\n    nick = ''\n"}
    git_repo.commit(start | registers([]) | command_line(FLAGS[:1]), "Start")
    added = {}
    for number, (owner, fields) in enumerate(OWNERS.items(), 1):
        early = [name for name in fields if name != "on_hand"]
        added[owner] = git_repo.commit(layers(owner, early) | migration(number, owner, early), f"Keep {owner}s")
    marking = layers("tool", OWNERS["tool"]) | migration(3, "tool", ["on_hand"])
    added["on_hand"] = git_repo.commit(marking, "Remember which tools are owned")
    for count, name in enumerate(SERVICES, 1):
        added[name] = git_repo.commit(service(name) | registers(SERVICES[:count]), f"Add {name.title()} alerts")
    for count, flag in enumerate(FLAGS[1:], 2):
        added[flag] = git_repo.commit(command_line(FLAGS[:count]), f"Add --{flag}")
    return added
