from configs.options import Options
from nodes.briefs.scout_brief import scout_alone


def routes(repo):
    brief = scout_alone("List the orders", Options(repo=str(repo.path)))
    found = [each for each in brief.scout.constraints if each.kind == "routes"]
    return {each.paths[0]: brief.evidence[each.evidence[0]].quote for each in found}


def test_an_edited_route_file_gives_its_present_routes(git_repo):
    git_repo.commit(
        {
            "routes/orders.py": '@router.get("/orders")\ndef show(): ...\n',
            "routes/users.py": '@router.get("/users")\ndef show(): ...\n',
            "routes/tax.py": "RATE = 1\n",
        }
    )
    assert routes(git_repo) == {
        "routes/orders.py": '@router.get("/orders")',
        "routes/users.py": '@router.get("/users")',
    }

    git_repo.write({"routes/orders.py": "ORDERS = []\n", "routes/tax.py": '@router.get("/tax")\ndef show(): ...\n'})

    assert routes(git_repo) == {"routes/tax.py": '@router.get("/tax")', "routes/users.py": '@router.get("/users")'}
