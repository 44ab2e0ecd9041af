"""Setting up a run's graders. Whatever can be found wrong without sending a request is refused here."""

import asyncio
from contextlib import AsyncExitStack
from importlib import import_module
from typing import Self

from judges.core.errors import InputError
from judges.core.panel import Judge
from judges.core.protocols import Sandbox
from judges.graders.checks.grader import CheckGrader
from judges.graders.llm.grader import ModelGrader
from judges.providers.backends import backend_for, require_reachable
from judges.providers.client import ModelClient
from judges.providers.local.serving import LocalServers
from judges.providers.models import ModelInfo, model_info
from judges.run.cluster import Cluster, DaskBackend
from judges.run.job import RunOptions
from judges.run.plan import Plan
from judges.sandbox.python import LocalSandbox


class Machines:
    """Where a run sends its requests from and runs its judges' code: here, or on a Dask cluster.

    Checks, local models, the journal and the budget always stay here.
    """

    def __init__(self, cluster: Cluster | None, options: RunOptions, stack: AsyncExitStack) -> None:
        self._cluster, self._options, self._stack = cluster, options, stack
        self.sandbox: Sandbox = cluster or LocalSandbox()

    @classmethod
    async def open(cls, options: RunOptions, stack: AsyncExitStack) -> Self:
        """Everything that it starts is stopped when `stack` closes."""
        return cls(await Cluster.connect(options.scheduler, stack) if options.scheduler else None, options, stack)

    async def graders(self, plan: Plan) -> tuple[CheckGrader, dict[str, ModelGrader]]:
        """The check, and the judges that may have work. Raises `InputError` if one that is needed cannot work."""
        check = CheckGrader(plan.job.folder)
        self._stack.callback(check.close)
        try:
            return check, await self._judges(plan)
        except InputError:
            # A judge that the check leaves nothing to needs no key. Finding that out changes nothing in the study.
            needs_judges = self._options.dry_run or plan.judge_round(checked={}).tasks
            if needs_judges or not await check.settles_all(plan.check_round().tasks):
                raise
            return check, {}

    async def _judges(self, plan: Plan) -> dict[str, ModelGrader]:
        work = plan.judge_round()
        if plan.sandbox_fault and not self._options.dry_run and any("run_python" in task.tools for task in work.tasks):
            raise InputError(
                f"The study's reviews were made with a sandbox, which fails now: {plan.sandbox_fault} "
                "To regrade without one, take run_python out of the rubric's `tools`."
            )
        busy = work.queues().keys()
        judges = [judge for judge in plan.job.judges if judge.name in busy]
        servers = LocalServers(judges)
        self._stack.callback(servers.close)
        graders = {}
        for judge in judges:
            info = await asyncio.to_thread(self._checked_info, judge, plan)  # It may have to import litellm.
            cluster = self._cluster_for(judge)
            backend = DaskBackend(judge, cluster) if cluster else backend_for(judge, info, servers)
            client = ModelClient(judge, info, backend, self._options.max_outage)
            self._stack.push_async_callback(client.close)
            graders[judge.name] = ModelGrader(client, self.sandbox)
        if graders and not self._options.dry_run:  # The slow import overlaps with the study's first write.
            asyncio.get_running_loop().run_in_executor(None, import_module, "aiohttp")
        return graders

    def _checked_info(self, judge: Judge, plan: Plan) -> ModelInfo:
        has_budget = self._options.budget is not None or plan.study_budget is not None
        info = model_info(judge, for_budget=has_budget)
        if has_budget:
            info.require_bounded(judge)
        if not (self._options.dry_run or self._cluster_for(judge)):  # Workers have keys of their own.
            require_reachable(judge)
        return info

    def _cluster_for(self, judge: Judge) -> Cluster | None:
        return None if judge.is_local else self._cluster
