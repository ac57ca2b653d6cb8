"""Which changes are tried, at which sites, and in which order."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations, groupby, product

from manyheads.checking.inquiry.edits import axes, brackets, missing, operations, values
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.inquiry.edits.spot import Edit, Setting, Spot, form, operands, role
from manyheads.checking.inquiry.sites import Site, literal
from manyheads.checking.trials import may_make_up

Family = Callable[[Spot], Iterator[Edit]]

# Where several changes work, the first is reported. So what corrects the learner's words comes before what adds to
# them, which can make up for a slip without touching it.
FAMILIES: tuple[Family, ...] = (
    values.plain_unpacking,
    operations.other_packing,
    operations.other_condition,
    values.forgotten_value,
    values.starts_at_one,
    operations.extra_step,
    axes.other_subscripts,
    values.other_counter,
    brackets.other_brackets,
    axes.other_axis,
    axes.reduction_options,
    axes.other_order,
    values.other_size,
    operations.extra_arithmetic,
    values.other_start,
    missing.missing_copy,
    missing.missing_rearrangement,
    axes.reshape_moves_nothing,
    values.other_array,
    values.other_attribute,
    operations.other_order,
    values.unpacking,
    axes.other_index,
    axes.other_extent,
    operations.other_operation,
    operations.other_pairing,
    operations.steps_exchanged,
    values.other_number,
    axes.borrowed_length,
    missing.missing_argument,
    operations.overwriting,
    axes.missing_move,
    axes.other_product,
    missing.missing_reshape,
    missing.missing_step,
    missing.missing_layer,
    values.computed_afresh,
    missing.missing_index,
    axes.other_rank,
    missing.forgotten_term,
    missing.missing_factor,
    missing.missing_function,
    missing.missing_term,
    missing.missing_conversion,
)
# These are best reported where a value is worked out, and the others where it is used.
FORWARDS = (
    values.other_size,
    missing.missing_step,
    missing.forgotten_term,
    missing.missing_term,
    missing.missing_index,
    axes.other_rank,
)
MAX_COPIES = 5


def changes(sites: list[Site], setting: Setting, families: tuple[Family, ...]) -> Iterator[Change]:
    """The answer's own sites come before its helpers', which the lesson may have given."""
    spots = [Spot(site, setting) for site in sites if site in setting.watch.scopes]
    spots = [spot for spot in spots if not spot.defines_a_size]
    functions = [list(some) for _source, some in groupby(spots, key=lambda spot: spot.site.source)]
    for family, some in product(families, functions):
        ordered = some if family in FORWARDS else sorted(some, key=lambda spot: -spot.site.statement.lineno)
        edits = [(spot, _edits(family, spot)) for spot in ordered]
        yield from (Change.at([spot.site], edit, spot) for spot, own in edits for edit in own)
        for spot, own in edits:
            for scope, group in groupby(own, key=_scope_of):
                for copies, edit in product(_copies(spot, sites, scope), group):
                    if _may_be_copied(edit) or len({(site.code, site.statement) for site in copies}) == 1:
                        yield Change.at(copies, edit, spot)
        if family is operations.other_order:
            yield from _exchanges(some)


def _edits(family: Family, spot: Spot) -> list[Edit]:
    try:
        return list(family(spot))
    except (IndexError, KeyError, TypeError, ValueError):
        return []  # A wrong answer's values can be anything, and one odd value must not end the search.


def _may_be_copied(edit: Edit) -> bool:
    """A factor or a term at several places stands in for one slip where they all come from."""
    return bool(edit.template) and not may_make_up(edit.kind, edit.other)


def _scope_of(edit: Edit) -> str:
    """Which sites a template fits: any, those of the same form, or those with the same code."""
    fields = set(re.findall(r"(?<!\{)\{(\w+)\}", edit.template))
    return "code" if not fields else "any" if fields == {"it"} else "form"


def _alike(site: Site, sites: list[Site], scope: str) -> list[Site]:
    if scope == "any":
        return [s for s in sites if type(s.node) is type(site.node) and role(s)[0] == role(site)[0]]
    alike = [s for s in sites if form(s) == form(site) and (scope == "form" or s.code == site.code)]
    return [s for s in alike if not isinstance(s.node, ast.BinOp) or _ends_in_a_number(s) == _ends_in_a_number(site)]


def _ends_in_a_number(site: Site) -> bool:
    """`n + 1` is no copy of `a + b`."""
    return literal(operands(site)[-1]) is not None


def _copies(spot: Spot, sites: list[Site], scope: str) -> list[list[Site]]:
    """Groups of sites that may be copies of this one: a slip is often made for q, for k and for v."""
    site, reached = spot.site, spot.setting.watch.scopes
    alike, rest = _alike(site, sites, scope), [part.code for part in site.inner[1:]]
    in_role = [other for other in alike if role(other) == role(site)]
    groups = [[other for other in in_role if rest == [part.code for part in other.inner[1:]]], in_role, alike]
    groups.append([other for other in sites if other.code == site.code and other.is_index == site.is_index])
    groups.insert(0, [other for other in groups[-1] if other.statement is site.statement])
    groups = [[s for s in group if scope == "code" or s.is_measured == site.is_measured] for group in groups]
    groups = [[s for s in group if not (s.outer and set(group) & set(s.outer.around()))] for group in groups]
    own = [group for group in groups if len(group) > 1 and next((s for s in group if s in reached), None) is site]
    return [group for i, group in enumerate(own) if group not in own[:i]]


def one_more_copy(change: Change, sites: list[Site]) -> list[Change]:
    """A change that helps, made at one more site as well."""
    alike = _alike(change.spot.site, sites, _scope_of(change.edit)) if _may_be_copied(change.edit) else []
    apart = [site for site in alike if change.templates.keys().isdisjoint(site.around()) and not site.is_measured]
    later = [site for site in apart if site.number > max(change.texts)][:MAX_COPIES]
    return [change + Change.at([site], change.edit, change.spot) for site in later]


def _exchanges(spots: list[Spot]) -> Iterator[Change]:
    """Two variables, each used where the other belongs."""
    uses: dict[str, list[Spot]] = defaultdict(list)
    for spot in spots:
        if isinstance(spot.node, ast.Name) and spot.is_array:
            uses[spot.node.id].append(spot)
    for a, b in combinations(uses, 2):
        pairs = [(uses[a], uses[b])] + [([x], [y]) for x in uses[a] for y in uses[b] if x.site.line == y.site.line]
        for first, second in pairs:
            if first[0].value.ndim == second[0].value.ndim and b in first[0].arrays:
                names = {s.site: b for s in first} | {s.site: a for s in second}
                yield Change(Edit("values-exchanged", "", b), first[0], names)
