//go:build explore

package planted

// A bug replaces some text of one function. BUG is true in the one process that is to have the bug,
// and $ is the text as it stands.
type bug struct {
	name           string
	file, function string
	text, becomes  string
	caughtBy       string // a test of the core, or of the locks
}

const (
	skipped = "if !BUG { $ }"
	never   = "(!BUG && $)"
	always  = "(BUG || $)"
)

func instead(statement string) string { return "if BUG { " + statement + " } else { $ }" }

const (
	biased     = "internal/lock/biased.go"
	revocation = "TestRevocationKeepsOthersOut"
	takeTurns  = "TestWakeTwoThreadsThatTakeTurns/0carriers"
	cascade    = "TestScopeCascadeReachesEveryDescendant/3carriers"
	histories  = "TestChannelHistoriesAreLinearizable/1carriers"
	rivalCases = "TestChoosePerformsOneOfRivalCases/1carriers"
)

// Those that are named for a fence show only with store buffers.
var bugs = []bug{
	{"revoking without a barrier", biased, "revoke", "!sys.Barrier()", never, revocation},
	{"revoking during a section", biased, "revoke", "h.section.Load() == biased", never, revocation},
	{"no fence as a holder wakes", biased, "Wake", "h.asleep.Store(0)", instead("h.asleep.Publish(0)"), revocation},
	{"freezing during a section", biased, "Drain", "h.section.Load() == spinning", never, "TestFreezeKeepsEveryoneOut"},

	{"no fence before sleep", "reactor/loop.go", "PrepareWait", "l.state.Store(drowsy)", instead("l.state.Publish(drowsy)"), takeTurns},
	{"no second look before sleep", "core/idle.go", "sleep", "if c.hasWork() || isPooled", "if !BUG && c.hasWork() || isPooled", takeTurns},
	{"one wake-up displaces another", "core/wait.go", "kickLater", "c.kick.loop.Wake()", skipped, "TestFinishAgainstAwaitAndWatchers/1carriers"},
	{"the inbox drops a rival's waiter", "core/wait.go", "drainInbox", "c.inbox.Swap(nil)",
		"func() *Waiter { if !BUG { return $ }; defer c.inbox.Swap(nil); return c.inbox.Load() }()", "TestWakeOneThreadFromMany"},

	{"a helper does not summon the next", "core/blocking.go", "seekJob", "t.next != nil", never, "TestWakeAHelperForEachCallThatBlocks"},

	{"an offer summons no watcher", "core/steal.go", "offer", "summonWatcher()", skipped, "TestStealFromABlockedHost/1carriers"},
	{"an offer ends over a fresh task", "core/steal.go", "endOffer", "holder.fresh.head == nil", always, "TestStealFromABlockedHost/1carriers"},
	{"a watcher does not hand on its role", "core/steal.go", "stopWatching", "summonWatcher()", skipped, "TestStealUntilEveryCarrierHasATask/3carriers"},
	{"a task placed on a busy carrier is not offered", "core/placement.go", "move", "c.offer(to)", skipped, "TestStealUntilEveryCarrierHasATask/3carriers"},
	{"a busy thief keeps its task to itself", "core/steal.go", "robWhileBusy", "c.offer(c)", skipped, "TestStealFromACarrierThatStoleAndThenBlocked"},
	{"the watcher sleeps without resigning", "core/steal.go", "joinSleepers", "return sys.Now() + nap",
		"if BUG && pool.offerCount.Load() == 0 { return forever }; $", "TestStealAfterAnOfferHasEnded"},
	{"a task is locked at its old home", "core/task.go", "lockHome", "t.home.Load() == home", always, "TestStealAgainstAwaitInATree/3carriers"},

	{"a finish overlooks its watchers", "core/finish.go", "Exit", "t.state != joined", never, "TestFinishAgainstAwaitAndWatchers/0carriers"},
	{"a record is trusted after its reuse", "core/task.go", "lockTask", "t.ID() != id", never, "TestFinishAgainstAStaleHandle/0carriers"},

	{"a send passes a waiting receiver", "core/channel.go", "put", "!ch.receivers.empty()", never, "TestWakeTwoThreadsThatTakeTurns/2carriers"},
	{"an item is copied after its receiver wakes", "core/channel.go", "put", "c.complete(w, int64(status.OK))",
		instead("to, item := w.data, *w.data; *to = 0; $; ch.ID(); *to = item"), histories},
	{"a freed channel is trusted", "core/carrier.go", "enter", "o.ID() == id", always, "TestChannelIsFreedUnderASender"},

	{"a cancelled neighbour is served", "core/wait.go", "leadsWithUncancelledNeighbour", "q.head.cancelled.Peek() == 0", always, "TestPlainSenderIsPassedOverOnceCancelled"},
	{"a neighbour's batch ends at its first item", "core/plain_channel.go", "leadsWithLastItem", "q.head.count == 1", always, "TestPlainSenderIsRelievedByItsNeighbour"},
	{"a relief leaves its section early", "core/plain_channel.go", "relieveAtOnce", "w := ch.senders.head",
		"$; if BUG { c.holder.ReleaseBiased(); ch.ID() }", "TestPlainSenderIsRelievedByItsNeighbour"},
	{"a plain choice enlists outside its section", "core/plain_choice.go", "enlistAtOnce", "choice.enlisted = len(choice.cases)",
		"$; if BUG { c.holder.ReleaseBiased(); choice.winner.Load() }", "TestPlainChoiceEnlistsAgainstASend"},
	{"a plain choice overlooks a close", "core/plain_choice.go", "entersPlainCases", "ch.plainID != k.Handle", never, "TestPlainChoiceSeesAClose"},
	{"a plain spawn escapes the cascade", "core/membership.go", "hasPlaceIn", "s.cancelled.Peek() == 0", always, "TestPlainSpawnsInAScopeAgainstItsCancellation"},

	{"cancelling a wait that has completed", "core/wait.go", "leaveQueue", "c.unlink(&f.waiter)", "($ || BUG)", "TestCancelAgainstTheSendThatWouldEndAReceive/1carriers"},
	{"no fence after a poke", "core/cancel.go", "poke", "home.mail.Store(1)", instead("home.mail.Publish(1)"), "TestCancelAgainstFallingAsleep"},
	{"a poke goes unannounced", "core/cancel.go", "readPokes", "c.poked.announced = false", "if !BUG || count == 0 { $ }", "TestCrowdIsCancelledFromAnotherThread/0carriers"},
	{"the roll call forgets its pokes", "core/roll_call.go", "wakeFlock", "c.serveFlock()", "($ && !BUG)", "TestCrowdIsCancelledFromAnotherThread/0carriers"},
	{"a cancelled waiter is served", "core/wait.go", "claim", "w.cancelled.Load() != 0", never, "TestCancelIsSeenByEveryLaterSender/1carriers"},

	{"a cascade leaves the closer waiting", "core/cancel.go", "cancelMembers", "c.wakeCloserIfEmpty(s)", skipped, "TestScopeCloseAgainstOtherThreads/1carriers"},
	{"a cascade follows a member that has left", "core/membership.go", "leaveScope", "s.uncancelled == m", never, cascade},
	{"a late member escapes the cascade", "core/membership.go", "joinScope", "s.cancelled.Load() != 0", never, cascade},

	{"two cases win", "core/wait.go", "claim", "!w.choice.winner.CompareAndSwap(nil, w)",
		"func() bool { if BUG && w.choice.winner.Load() == nil { w.choice.winner.Swap(w); return false }; return $ }()", rivalCases},
	{"a choice is given up after a case has won", "core/choose.go", "giveUpChoice", "f.choice.winner.CompareAndSwap(nil, &f.waiter)", "($ || BUG)", rivalCases},
}

// These do no harm on x86-64. The race detector must see them, for arm64's sake.
var plainAccesses = []bug{
	{"a task's state is read outside its lock", "core/await.go", "IsAlive", "return c.replyBool(alive)", "if BUG { alive = t.state&done == 0 }; $", "TestFinishAgainstAwaitAndWatchers/1carriers"},
}
