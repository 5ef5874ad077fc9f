"""Record this session's change to some files, and merge it with its peers'.

Name both paths of a rename. Harnesses with native hooks call `tes hook HARNESS` by themselves.

Example:
  tes hook post-tool --path src/App.vue index.html
"""

import argparse

from tessera.cli.context import Context
from tessera.cli.output import Output
from tessera.cli.reporting import present
from tessera.cli.text import safe
from tessera.errors import UsageError
from tessera.sandbox import live
from tessera.workspace import by_hand, reports, unstaged, weave_filter
from tessera.workspace.history import name_paths


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="post-tool", help="or a harness's name, as `tes init` sets it up")
    parser.add_argument("rest", nargs="*", metavar="PATH", help=argparse.SUPPRESS)
    parser.add_argument(
        "--path",
        dest="paths",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="the files that you changed",
    )
    parser.add_argument("--exact", action="store_true", help="you had read the file as it was, and meant every removal")
    parser.add_argument("--pick", type=int, metavar="N", help="which of several unreported writes is yours")


def run(ctx: Context, args: argparse.Namespace) -> Output:
    if args.source == "post-tool":
        return _post_tool(ctx, args)
    if args.source == "clean" and args.rest:
        content = ctx.caller.stdin()
        if ctx.in_repository and not ctx.caller.sandbox:
            content = weave_filter.clean(ctx.ws, args.rest[0], content, is_raw=args.rest[1:] == ["raw"])
        return Output({}, content)
    if args.source == "setup":
        weave_filter.sync(ctx.ws, afresh=True)
        return Output({})
    if args.source == "staged":
        paths = unstaged.unstage_woven(ctx.ws)
        said = f"tes: other branches' work in {safe(name_paths(paths))} was left unstaged; `tes merge` brings it."
        return Output({"unstaged": paths}, warning=said if paths else "")
    from tessera.harness import hooks

    if args.source in hooks.HARNESSES:
        reply = hooks.handle(args.source, "".join(args.rest[:1]), ctx.caller, lambda: ctx.ws)
        return Output(reply._asdict(), reply.stdout, reply.code, reply.stderr)
    raise UsageError(f"there is no hook {args.source!r}", "Run `tes hook post-tool --path PATH`.")


def _post_tool(ctx: Context, args: argparse.Namespace) -> Output:
    paths = ctx.paths(args.paths + args.rest)
    if not paths:
        raise UsageError("no path was given", "Run `tes hook post-tool --path PATH`.")
    if args.pick is not None and len(paths) > 1:
        raise UsageError("--pick goes with one path", "Report the files one at a time.")
    if ctx.caller.sandbox:
        return present(ctx.ws, live.report(ctx.ws, ctx.caller, ctx.session, paths))
    if args.pick is None:
        by_hand.let_others_report(ctx.ws, ctx.session.id, paths)
    done = reports.report(ctx.ws, ctx.session, paths, exact=args.exact, pick=args.pick, asked_at=ctx.caller.asked_at)
    return present(ctx.ws, done)
