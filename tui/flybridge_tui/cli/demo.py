"""The `demo` command."""

import click


@click.command("demo")
@click.option("--pace", type=click.FloatRange(0.1, 50), default=1.0, help="2 plays the story twice as fast.")
def demo_command(pace: float) -> None:
    """Watch and steer scripted agents in a scratch repository.

    It needs no key, model or network, and leaves nothing behind.
    """
    from flybridge.store.store import Store
    from flybridge_tui.demo import running_demo

    click.echo("Starting the scripted agents…", err=True)
    with running_demo(pace) as folder, Store(folder) as store:
        from flybridge_tui.dashboard.app import DashboardApp  # loads while the agents play their opening
        from flybridge_tui.demo.guide import banner

        DashboardApp(store, banner=banner).run()
