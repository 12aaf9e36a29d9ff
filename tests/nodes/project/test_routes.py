from configs.options import Options
from nodes.briefs.scouted import scout_alone


def routes(repo):
    brief = scout_alone("List the orders", Options(repo=str(repo.path)))
    found = [each for each in brief.scout.constraints if each.kind == "routes"]
    return {each.paths[0]: brief.evidence[each.evidence[0]].quote for each in found}


def test_an_edited_route_file_is_read_again_without_the_rest_of_the_project(git_repo, monkeypatch):
    git_repo.commit(
        {
            "routes/orders.py": '@router.get("/orders")\n',
            "routes/users.py": '@router.get("/users")\n',
            "routes/tax.py": "RATE = 1\n",
        }
    )
    assert routes(git_repo) == {
        "routes/orders.py": '@router.get("/orders")',
        "routes/users.py": '@router.get("/users")',
    }

    monkeypatch.delattr("nodes.project.profiling.draft_profile")
    git_repo.write({"routes/orders.py": "ORDERS = []\n", "routes/tax.py": '@router.get("/tax")\n'})

    assert routes(git_repo) == {"routes/tax.py": '@router.get("/tax")', "routes/users.py": '@router.get("/users")'}
