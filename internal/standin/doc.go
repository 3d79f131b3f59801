// Package standin is a small chat app with ChatGPT's markup, routes and response stream, scriptable faults, and a
// server-side log of every prompt. It serves the demo and the tests, and shares nothing with the driver.
//
//	app := standin.New(standin.Options{Layout: standin.September})
//	server := httptest.NewServer(app)
//	defer server.Close()
//	defer app.Close() // first: it ends the streams that server.Close waits for
//
// [Options] shape the page; [App.Configure] changes them for later loads and [App.ConfigureLive] for open pages too.
// [App.Script] picks a [Reply] for each [Send]. A [Gate] holds the app at a point until the test opens it.
// [App.Seed], [App.Append] and [App.Delete] change conversations behind the page's back, [App.ShowDialog] blocks the
// page, and [App.Person] types, sends, stops, navigates and reloads. The evidence is in [App.Sends],
// [App.Conversations], [App.Clicks], [App.Reads], [App.Loads] and [App.Paths].
//
// # Always true
//
// The thread, the sidebar and Stop are drawn in animation frames, so a hidden tab shows an old state. The address
// changes before the thread does. Send appears a microtask after an edit, and is disabled while a thread loads.
// Drafts persist for each conversation. Replies go on without the page, which resumes them on a load. A new chat passes
// through a provisional route, which a reload loses. Classic drops blank lines from a plain-text paste; September
// escapes Markdown that was not pasted. Every stream carries [ResumeToken]. Menus open on pointerdown or a key, not on
// click; they block the page's pointer events, and linger after Escape. A prompt's buttons take the pointer only while
// its turn is hovered or has the focus. A branch copies its parent's message ids.
//
// The page loads a conversation's record, with [AccessToken], when it opens one and again after each answer, and draws
// from it. The record has every message as it stands, also in mid-answer. A September turn's data-talvt-turn-state
// reads "complete" for two seconds after the click. The recordings have no failed turn: here its record ends on a
// message with is_error.
//
// # Recipes for replies
//
//	False finish       Steps: {Say("One."), HideStop(), ShowActions(), Wait(g), HideActions(), Replace("Final")}
//	At once            Text, AtOnce: true
//	Split answer       Steps: {Say("Preface"), Progress("Thought for 7s")}, Text: "Answer"
//	Pause              BeforeAck, BeforeFirstByte, or Hold with HoldAfter; Delay and ChunkSize for a steady pace
//	Error turn         Error: "Something went wrong"; in an older turn, Seed(title, Turn{Prompt, Error})
//	No answer          Reply{}
//	Interrupted        Hold, then Person("").Stop; or CutOff
//	Handoff            Transport: WebSocketHandoff or ResumeHandoff; AbortOnComplete
//	Lost connection    Steps: {Say("a"), Drop()}, DropForGood() or DropUnnoticed(), then Text
//	Damaged stream     Steps: {Say("a"), Garble("b")}, then Text
//	Encodings          OnePacket; Gzip
//	Stuck page         Steps: {StickStop()} or {Freeze()}; Options.Remove: {ControlActions}
//	No end             Steps: {Endless(1 << 20)}; for a silent stream, a Hold that is never opened
//	Busy server        BusyFirst
//	Thinking           Steps: {Remark("I will look."), Reasoning("Searched 5 websites")}
//	Component tags     Messages: Tagged(text, fallback, sources...)
//	Unknown message    Steps: {Unknown("A part")}
//	Recordings         Messages, with Hold; Steps: {Resumed(events), Wait(g)}
//	Only a picture     ImageOnly; ImageLater
//	Deep Research      Research, with Plan; ResearchFails
//	Other tools        Searched; ImageFails; see Send.Tool, Options.Tools and App.Allow
//	Older stream       Snapshots
//	Limits             Dialog (taken, then a dialog), Notice (kept, no answer), Refuse (not kept), ResetAfter
//	Another model      Model, Downgraded
//	Citations          Text: "See" + Cite(0), Citations
//	Artifacts          Images: {{Name, SampleImage(1)}}; Files, with FileLink(name) in Text
//	TeX                \( \), \[ \] and $$ in Text
//
// # Recipes for the page
//
//	Fewer witnesses    HideStream, HideRecord; OpaqueStream for both
//	Record variants    TreeRecord; ReadLimit with ReadWindow (429); RecordLag (404)
//	Other editors      NodeModules, Editor, NoLiteralMark, AlterPrompt
//	Late or no id      IDGate, opened late or never
//	Long threads       Mounted: 6, FoldAt; PageSize and OlderGate
//	Restored draft     RestoreDraft, with RestoreAfter or RestoreGate
//	Send misbehaves    IgnoreSend, TurnGate, SendDisabled, DraftLimit
//	Challenge          ChallengeScript (harmless), ShowDialog(DialogChallenge)
//	Markup variants    Code, TurnTag, UnitKeys, NoMessageIDs, NoTurnIDs, Japanese, Cyrillic, Remove, Duplicate
//	Model picker       Picker, Models, Efforts, Model, Effort, Locked, Limited, PickerForgets, Mode; see Send and App.PickerOpens
//	Attachments        UploadGates, UploadMarkAfter, RefuseFiles, RenameUploads, PasteChipAt; see Send.Attachments and App.Uploads
//	Search             OlderSearch
//	Projects           open /g/g-p-ID/project or /g/g-ID; see Send.Project
//	Temporary chats    open /?temporary-chat=true; TemporaryKeepsRoute, TemporaryRecord, NoTemporary; see Send.Temporary
//	Archive            always there; see Conversation.Archived
//	Edit, regenerate   always there; see Send.Kind, Send.Replaces and Turn.Versions
//	Branching          BranchSubmenu, BranchNewTab, BranchProvisional; see App.Branches
package standin
