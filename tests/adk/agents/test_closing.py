"""What an agent does as it is closed cannot cost the results."""

from support.own import examine, source


def test_an_exit_while_a_plugin_closes_is_only_a_warning(evalkit, server):
    body = """
        class Leaving(BasePlugin):
            async def close(self): raise SystemExit(0)
        app = App(name="a", root_agent=llm("root"), plugins=[Leaving("leaving")])
    """
    server.brain = lambda request: "Wrong."
    ran = examine(evalkit, {"bot/agent.py": source(body)})
    assert (ran.code, ran.statuses) == (1, {"a": "failed"})
    assert "Could not close the plugin leaving: SystemExit: 0" in ran.out
