"""Which plan a request calls for, and what it needs."""

from turnproof.generate.from_agent import plan_out_of_scope, plan_quick, plan_topics
from turnproof.generate.request import Kind, Request
from turnproof.generate.slots import DraftPlan
from turnproof.generate.sources import Sources
from turnproof.judges.errors import NoJudge
from turnproof.model.errors import TurnproofError

WITHOUT_A_JUDGE = (
    "Set one up under Settings, or as a judge section in turnproof.yaml. Without one, single questions can "
    "be taken from trigger phrases, conversation starters, FAQ documents and question tables, and cases of "
    "either kind from transcripts."
)


def plan_for(kind: Kind, sources: Sources, request: Request, *, has_judge: bool) -> DraftPlan:
    """The plan for any kind but transcripts."""
    if kind == "out-of-scope" and request.conversations:
        raise TurnproofError("Out-of-scope cases are single questions. Leave out conversations.")
    if not has_judge and (request.conversations or kind == "out-of-scope"):
        what = "conversations" if request.conversations else "out-of-scope questions"
        raise NoJudge(f"A judge is needed to write {what}. {WITHOUT_A_JUDGE}")
    if kind == "knowledge":
        from turnproof.generate.from_knowledge import plan_knowledge

        plan = plan_knowledge(sources, request, has_judge)
    else:
        planner = {"quick": plan_quick, "topics": plan_topics, "out-of-scope": plan_out_of_scope}[kind]
        plan = planner(sources, request, has_judge)
        sources.check_unread_files(kind)
    if not has_judge:
        plan.why_no_more += f" Writing others needs a judge. {WITHOUT_A_JUDGE}"
    if request.conversations:
        plan.title += f", {request.conversations} conversations"
    return plan
