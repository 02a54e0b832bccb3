"""What happens in each sample."""

from inspector.summary.sections import TITLES
from tests.samples.project import AWARE, GUARDED, IDEMPOTENT, KEYSET
from tests.samples.recorder import Recorder


def fix(session, resource, change, read=True):
    """Test first: read, add a failing test, see it fail, change the code, see it pass."""
    fill, pick, (module, tests) = resource.fill, session.random.choice, (resource.module, resource.tests)
    opening = pick(["Next: ${many}.", "Now `${many}.py` and its tests.", "On to ${many}.", "Reading ${many} first."])
    if read:
        session.together(session.reading(module), session.reading(tests), say=fill(opening))
    else:
        session.together(session.reading(module), say=fill(opening))
    last = session.files[tests].rstrip().split("\n")[-1]
    session.together(
        session.editing(tests, last, f"{last}\n\n\n{fill(change.test)}"),
        think=fill(change.thought),
        say=pick(["A test that shows the fault comes first.", "I'll pin the fault down with a test.", None]),
    )
    session.together(session.testing(tests, fill(change.error)))
    session.together(
        session.editing(module, fill(change.old), fill(change.new)),
        say=pick(["It fails for the right reason. Now the fix.", "That reproduces it. Fixing `${many}.py`."]).replace(
            "${many}", resource.many
        ),
    )
    session.together(session.testing(tests))
    return fill(change.outcome)


def turn(session, prompt, resources, change, message, read=True):
    """A prompt, a to-do list, a fix for each resource, a review and a commit."""
    tasks = [*(each.fill(change.task) for each in resources), "Review the diff and commit"]
    session.wait(session.random.randrange(2, 9))
    session.prompt(prompt)
    session.together(session.planning(tasks, 0), session.searching(change.pattern))
    outcomes = [fix(session, each, change, read) for each in resources]
    session.together(session.planning(tasks, len(resources)), session.diffing(), say="All green. Checking the diff.")
    session.together(session.committing(message), session.planning(tasks, len(tasks)))
    session.reply("\n".join([f"Committed as “{message}”.", "", *(f"- {each}" for each in outcomes)]))


def audit(session, prompt, resources, verdict):
    session.prompt(prompt)
    for each in resources:
        session.together(session.reading(each.module), session.reading(each.tests), say=f"Checking {each.many}.")
    session.reply(verdict)


def watch_until(session, tokens, trouble, remarks):
    """Reads the staging log once for each remark, until the context has about this size."""
    for left, remark in zip(range(len(remarks), 0, -1), remarks, strict=True):
        session.together(session.logging(max((tokens - session.context) // left - 150, 300), trouble), say=remark)


def four_thresholds():
    resources = "charge:amount_cents refund:amount_cents payout:net_cents transfer:amount_cents invoice:total_cents"
    resources += " dispute:claimed_cents mandate:limit_cents credit:amount_cents"
    session = Recorder(1, "payments", resources, 24_600, "idempotent-retries")
    every, timeout = session.resources, "gateway timed out on attempt 1, retrying"
    session.prompt(
        "Support has three reports of customers being charged twice since Friday's deploy. "
        "Find out why before you change anything. The staging logs are reachable with kubectl."
    )
    session.note("ai-title", aiTitle="Stop double charges: idempotent retries (synthetic)")
    session.together(
        session.searching("GatewayTimeout"), session.reading(every[0].module), say="I'll start at charges."
    )
    session.together(session.logging(5_500, timeout), think=every[0].fill(IDEMPOTENT.thought))
    session.reply(
        "The cause is the retry loop in `ChargeService.submit`. When the gateway accepts a charge but its reply times "
        "out, we post again, and nothing marks the second request as a repeat. Seven other modules have the same loop."
        "\n\nI can either drop the retries or send an idempotency key, for example a fresh `uuid4()` for each call."
    )
    turn(
        session,
        "No, not uuid4: a worker that restarts would make a new one. Derive the key from the row id. "
        "I prefer a failing test before every fix. Do charges and refunds first.",
        every[:2],
        IDEMPOTENT,
        "Send an idempotency key with charges and refunds",
    )
    turn(
        session,
        "Good. Same for payouts, transfers and invoices. Never edit anything under migrations/, those are generated.",
        every[2:5],
        IDEMPOTENT,
        "Send an idempotency key with payouts, transfers and invoices",
    )
    session.prompt("Run the whole suite and write down the decision in docs/ while I'm at lunch.")
    session.together(session.testing())
    decision = (
        "# Idempotency keys\n\nEvery request to the gateway carries the key `<kind>-<row id>`.\n\n"
        "A random key does not survive a restart of the worker. The gateway remembers a key for 24 hours,\n"
        "so a retry later than that must look the request up by its reference first.\n"
    )
    session.together(session.writing("docs/idempotency.md", decision))
    session.together(session.committing("Record why keys come from the row id"))
    session.reply("The suite passes, and the decision is in `docs/idempotency.md`.")
    session.wait(95)
    turn(
        session,
        "Back. Finish the remaining three: disputes, mandates and credits.",
        every[5:],
        IDEMPOTENT,
        "Send an idempotency key with the remaining requests",
    )
    verdict = "All eight modules send a key built from the row id, and each has a test for it. It is ready to deploy."
    audit(session, "Before I deploy, read all eight once more. Does any request still lack a key?", every, verdict)
    session.prompt("It's on staging now, but the webhook consumer still sees some events twice. Why?")
    session.together(session.logging(7_000, "published pending twice, from two workers"))
    session.together(session.searching("events.publish"), think=every[0].fill(GUARDED.thought))
    session.reply("That is a second bug: two workers can claim the same row, since `move()` checks and then writes.")
    turn(
        session,
        "We decided to use compare-and-set instead of row locks, because the gateway call is slow. "
        "Fix charges, refunds, payouts and transfers that way.",
        every[:4],
        GUARDED,
        "Change state by compare-and-set",
        read=False,
    )
    session.prompt("Deployed. Watch staging for a while and run the full suite once more, then do invoices.")
    session.together(session.testing())
    remarks = ["The suite passes. Now the log.", "Timeouts still happen, but each is accepted once.", "Still clean."]
    watch_until(session, 151_000, timeout, [*remarks, "The nightly batch has started.", "It is halfway through."])
    fix(session, every[4], GUARDED)
    session.together(session.committing("Change the state of invoices by compare-and-set"))
    session.reply("No duplicate event on staging, and invoices are done. Disputes, mandates and credits are left.")
    session.prompt("Do disputes next, then check the log again. Mandates and credits can wait until tomorrow.")
    session.together(session.planning([each.fill(GUARDED.task) for each in every[5:]], 0))
    fix(session, every[5], GUARDED)
    watch_until(session, 168_500, timeout, ["Disputes pass. Checking the log."])
    tasks = [each.fill(GUARDED.task) for each in every[5:]]
    for use in (session.diffing, lambda: session.planning(tasks, 1), lambda: session.committing("Guard disputes")):
        failure = "Error during compaction: API Error: 529 Overloaded"
        session.add("system", subtype="local_command", level="error", content=failure)
        session.together(use())
    # The client sends nothing from above the blocking line, so it is the last reply that takes the session over it.
    watch_until(session, 176_800, timeout, ["Committed. A last look at the batch."])
    session.reply(
        "Disputes are guarded and committed, and the log shows no duplicate. Mandates and credits are next.\n\n"
        "There were two causes. A retry after a gateway timeout was taken for a new request, and two workers could "
        "claim the same row, because `move()` checked the state and then wrote it. A retry is now recognised as one, "
        "and a change of state is a compare-and-set, so the worker that loses the race publishes nothing.\n\n"
        "Charges, refunds, payouts, transfers, invoices and disputes have both fixes. Mandates and credits still check "
        "and then write, so two workers could publish one of their events twice. I saw no such event in the nightly "
        "batch, but that does not rule it out. They need the same change as disputes, and then one more look at the "
        "staging log while a batch is running."
    )
    return session


def story_ending():
    """Returns the lines that continue `four_thresholds`: a compaction that keeps its last turn, and more work."""
    session = four_thresholds()
    known, every = len(session.records), session.resources
    start = max(
        at for at, each in enumerate(session.records) if isinstance(each.get("message", {}).get("content"), str)
    )
    kept = session.records[start:]
    usage = next(each["message"]["usage"] for each in kept if each["type"] == "assistant")
    size_at_cut = usage["input_tokens"] + usage["cache_read_input_tokens"] + usage["cache_creation_input_tokens"]
    text = (
        "Goal: stop the double charges.\nDone: idempotency keys in all modules.\nDecided: compare-and-set, no locks.\n"
        "Rule: never edit migrations/.\n\n"
        + "\n".join(f"- {each.fill(IDEMPOTENT.outcome)}" for each in every)
        + "".join(f"\n- {each.fill(GUARDED.outcome)}" for each in every[:5])
    )
    size = session.overhead + session.weigh("summary", text) + session.context - size_at_cut
    boundary, summary = session.compact(text, "manual", size)
    uuids = [each["uuid"] for each in kept]
    boundary["compactMetadata"]["preservedMessages"] = {"uuids": uuids, "anchorUuid": summary["uuid"]}
    session.leaf, session.cached = uuids[-1], session.overhead
    session.prompt("Are we ready to go on?")
    session.reply("Yes. Mandates and credits are left.")
    turn(session, "Then do those two.", every[6:], GUARDED, "Guard mandates and credits")
    audit(session, "Check the first four once more.", every[:4], "All four change state by compare-and-set.")
    return session.lines()[known:]


def single_prompt():
    resources = "shipment:weight_grams pallet:slots order:lines pick:units pack:units label:copies manifest:parcels"
    resources += " pickup:parcels route:stops dock:bays load:weight_grams receipt:units count:units restock:units"
    resources += " recall:units hold:units carton:volume_ml slot:capacity wave:orders tender:price_cents"
    resources += " claim:value_cents permit:days inspection:samples booking:minutes seal:length_mm tariff:rate_bp"
    session = Recorder(2, "warehouse", resources, 18_900, "aware-datetimes")
    session.prompt(
        "We moved every created_at column to timestamptz and the nightly expiry job now crashes. Go through all the "
        "modules in src/warehouse and make their datetimes aware. Always use UTC, never the server's zone. Add a "
        "regression test to each module, commit in small batches, and don't stop to ask. "
        "Never push: I prefer to review the commits in the morning."
    )
    session.note("ai-title", aiTitle="Migrate the warehouse service to aware datetimes (synthetic)")
    session.together(session.searching(AWARE.pattern), session.logging(1_800, "expire_stale raised TypeError"))
    every = session.resources
    batches = [every[at : at + 3] for at in range(0, len(every), 3)]
    tasks = [f"Fix {', '.join(each.many for each in batch)}" for batch in batches]
    for at, batch in enumerate(batches):
        session.together(session.planning(tasks, at))
        for each in batch:
            fix(session, each, AWARE)
        if at % 3 == 2:
            session.together(session.testing(), say="The whole suite, in case something depended on naive values.")
        if at == 5:
            session.wait(70)  # The suite waits for a database that is being restored.
        session.together(session.running("uv run ruff check src tests", "Lint", "All checks passed!"))
        session.together(session.committing(f"Use aware datetimes in {', '.join(each.many for each in batch)}"))
    session.together(session.searching(AWARE.pattern), session.planning(tasks, len(tasks)), say="Checking for strays.")
    session.reply(
        f"All {len(every)} modules now compare in UTC, each with a regression test that failed before its fix. "
        f"There are {len(batches)} local commits on `aware-datetimes`; nothing is pushed."
    )
    return session


def summary_of(session, done, change, pending):
    said = (each for each in session.records if each["type"] == "user" and not each.get("isCompactSummary"))
    prompts = [each["message"]["content"] for each in said]
    sections = [
        "Make the list endpoints of the bookings service fast on deep pages, by paging with a cursor.",
        "- Keyset pagination on (account_id, id)\n- Compare-and-set updates\n- pytest, run through uv",
        "\n".join(f"- {session.cwd}/{each.module}: {each.fill(KEYSET.outcome)}" for each in done),
        f"- Each new test first failed, as intended, for example with `{done[-1].fill(change.error)}`.",
        done[0].fill(KEYSET.thought),
        "\n".join(f'- "{each}"' for each in prompts if isinstance(each, str)),
        f"- {pending}",
        done[-1].fill(change.outcome),
        pending,
    ]
    numbered = (f"{at}. {title}:\n{text}" for at, (title, text) in enumerate(zip(TITLES, sections, strict=True), 1))
    return "\n\n".join(["The conversation so far was compacted. Summary:", *numbered])


def compacted_twice():
    resources = "reservation:nights room:beds guest:visits deposit:amount_cents voucher:value_cents review:stars"
    resources += " upgrade:price_cents transfer:seats cancellation:fee_cents"
    session = Recorder(3, "bookings", resources, 41_300, "cursor-paging")
    every, slow = session.resources, "slow query: page offset=48000"
    session.prompt("The reservations list takes seconds on deep pages for our biggest accounts. What is going on?")
    session.note("ai-title", aiTitle="Cursor pagination for the bookings API (synthetic)")
    session.together(session.logging(6_000, slow), session.reading(every[0].module), say="Log and code first.")
    session.reply(
        session.thinking(every[0].fill(KEYSET.thought)),
        "`page()` uses OFFSET, so Postgres reads and discards every earlier row. We could cache, or use a cursor.",
    )
    prompt = "No, don't add a cache. Use a cursor, on reservations, rooms and guests. I prefer small commits."
    turn(session, prompt, every[:3], KEYSET, "Page reservations, rooms and guests by cursor")
    prompt = "Now deposits, vouchers and reviews. Always keep the default page sizes, the mobile app relies on them."
    turn(session, prompt, every[3:6], KEYSET, "Page deposits, vouchers and reviews by cursor")
    session.summarised(summary_of(session, every[:6], KEYSET, "Page the last three lists by cursor"), "manual")
    session.wait(14 * 60)
    turn(session, "Morning. Finish the last three lists.", every[6:], KEYSET, "Page the remaining lists by cursor")
    verdict = "No OFFSET is left in these six, and every default page size is as it was."
    audit(session, "Check yesterday's six again: did any page size change?", every[:6], verdict)
    session.prompt("The load test is running on staging. Run the suite, then tell me what the log says.")
    session.together(session.testing())
    remarks = ["The suite passes. Now the log.", "No slow page so far, but some rows are claimed twice.", "Again."]
    watch_until(session, 104_000, "published pending twice, from two workers", remarks)
    session.reply("Paging is fast. But the load test shows an older race: two workers can claim the same row.")
    prompt = "A double booking is worse than a slow page. Fix that for reservations, rooms, guests and deposits."
    turn(session, prompt, every[:4], GUARDED, "Change state by compare-and-set")
    session.prompt("Deployed. Watch the second load test to its end, then guard vouchers, reviews and upgrades too.")
    remarks = ["Watching.", "No duplicate yet.", "The test is at full load now.", "Still clean.", "It is ramping down."]
    watch_until(session, 164_000, "", remarks)
    watch_until(session, 169_000, "", ["The last minutes."])
    session.summarised(summary_of(session, every, GUARDED, "Guard vouchers, reviews and upgrades"), "auto")
    outcomes = [fix(session, each, GUARDED) for each in every[4:7]]
    session.together(session.committing("Guard vouchers, reviews and upgrades"))
    session.reply("\n".join(["The load test ended with no duplicate.", "", *(f"- {each}" for each in outcomes)]))
    turn(session, "Last ones: transfers and cancellations.", every[7:], GUARDED, "Guard transfers and cancellations")
    return session
