package tasks

import (
	"maps"
	"slices"
	"strings"
)

// Code is the stable name of a hold, a failure or an early end. docs/codes.md is made from this file.
type Code string

// Codes of holds that time cures.
const (
	CodeBrowserUnreachable Code = "BROWSER_UNREACHABLE" // No browser answers at the lane's endpoint.
	CodeBrowserLaneBusy    Code = "BROWSER_LANE_BUSY"   // Another lane, another Redis's worker or an open round has the browser.
	CodeConversationBusy   Code = "CONVERSATION_BUSY"   // Another lane is working in this conversation.
	CodeTabBusy            Code = "TAB_BUSY"            // The tab is writing somebody else's answer.
	CodePageLoadFailed     Code = "PAGE_LOAD_FAILED"    // The app did not load, or has had too many loads.
	CodeResponseTimeout    Code = "RESPONSE_TIMEOUT"    // The answer has outlasted the job's timeout, and will still be collected.
	CodeAnswerStalled      Code = "ANSWER_STALLED"      // The answer has not ended, and nothing moves. It will still be collected.
	CodeWorkerError        Code = "WORKER_ERROR"        // The job has met an error at each try for some seconds; the worker backs off.
	CodeReplicaBehind      Code = "REPLICA_BEHIND"      // No replica of Redis confirmed the record of the send, so nothing was sent.
	CodeUsageLimit         Code = "USAGE_LIMIT"         // The account is at a limit, until resume_at.
	CodeModelLimited       Code = "MODEL_LIMITED"       // The model or its effort is at a limit, until resume_at.
	CodeToolLimited        Code = "TOOL_LIMITED"        // The job's tool is used up, until resume_at. The lane goes on.
	CodeResearching        Code = "RESEARCHING"         // Deep Research is at work. The lane goes on.
	CodePaced              Code = "PACED"               // The lane's own least gap, or its budget, allows no send yet.
)

// Codes of holds that may need a person.
const (
	CodeUIBlocked             Code = "UI_BLOCKED"                         // A dialog is in the way. Deal with it in the browser.
	CodeSignInRequired        Code = "SIGN_IN_REQUIRED"                   // The browser is signed out. Sign in there.
	CodeChallenge             Code = "CHALLENGE_PRESENT"                  // The site shows a challenge. Solve it in the browser.
	CodePageUnresponsive      Code = "PAGE_UNRESPONSIVE"                  // The tab hangs, or shows a message box. Answer, reload or close it.
	CodePageNotRecognised     Code = "PAGE_NOT_RECOGNISED"                // The page does not fit the site profile.
	CodeControlMissing        Code = "CONTROL_MISSING"                    // The page lacks a control that the site profile names.
	CodeControlAmbiguous      Code = "CONTROL_AMBIGUOUS"                  // Several controls fit the site profile.
	CodeSendUncertain         Code = "SEND_UNCERTAIN"                     // Send may have been clicked, and no turn is provably the prompt's.
	CodeNewSessionIDUncertain Code = "NEW_SESSION_ID_UNCERTAIN"           // The prompt shows in a new chat that has no id.
	CodeAttributionMismatch   Code = "NEW_SESSION_ATTRIBUTION_MISMATCH"   // The prompt started a new chat, and the chat in view is another.
	CodeAttributionUnverified Code = "NEW_SESSION_ATTRIBUTION_UNVERIFIED" // The prompt started a new chat, and none is provably that one.
	CodeTurnMissing           Code = "TURN_MISSING"                       // The prompt showed as a turn, and is gone.
	CodeConversationLost      Code = "CONVERSATION_LOST"                  // No tab shows a conversation that has no address.
	CodeAnswerMissing         Code = "ANSWER_MISSING"                     // The prompt was sent, and the app is idle with no answer. Regenerating it in the page also helps.
	CodeAnswerInterrupted     Code = "ANSWER_INTERRUPTED"                 // The answer was stopped, cut off or replaced; partial_answer has what there is. Continuing it in the page also helps.
	CodeAnswerUnreadable      Code = "ANSWER_UNREADABLE"                  // The answer is finished, and neither the server's copy nor the page gives all of it.
	CodeAnswerTooLarge        Code = "ANSWER_TOO_LARGE"                   // The answer's stream is past 32 MiB, or the saved conversation past 16 MiB.
	CodePromptAltered         Code = "PROMPT_ALTERED"                     // The page sent other text than it was given; partial_answer has the answer to that.
	CodeLedgerBehind          Code = "LEDGER_BEHIND"                      // An earlier release found that Redis had lost writes. A worker catches up by itself.
	CodeWrongMode             Code = "WRONG_MODE"                         // The composer is in Work mode. Switch it to Chat.
	CodeWrongTool             Code = "WRONG_TOOL"                         // The page's request lacked the job's tool, or had another.
	CodeResearchQuestion      Code = "RESEARCH_QUESTION"                  // Deep Research asked a question, and did not start.
	CodeModelDowngraded       Code = "MODEL_DOWNGRADED"                   // A lesser model answered.
	CodeEditVersionUnverified Code = "EDIT_VERSION_UNVERIFIED"            // An edit shows, but not as the turn's next version.
	CodeBranchUnverified      Code = "BRANCH_UNVERIFIED"                  // Branch was clicked, and the new conversation is not proved.
	CodeBranched              Code = "BRANCHED"                           // The recovery ladder ended in a branch.
)

// Codes of failures.
const (
	CodeAppError               Code = "APP_ERROR"                  // The app answered with its own error. It has the prompt, so a retry sends it again.
	CodeDraftMismatch          Code = "DRAFT_MISMATCH"             // The composer would not hold the exact prompt. Nothing was sent.
	CodeSendDisabled           Code = "SEND_DISABLED"              // Send stayed disabled. Nothing was sent.
	CodeConversationNotFound   Code = "CONVERSATION_NOT_FOUND"     // The app would not open it. It may be deleted, or another account's.
	CodeTaskUnsupported        Code = "TASK_UNSUPPORTED"           // The worker is older than the command that queued the task. Upgrade it.
	CodeToolUnavailable        Code = "TOOL_UNAVAILABLE"           // The account or the site profile lacks the tool. Nothing was sent.
	CodeToolFailed             Code = "TOOL_FAILED"                // The tool gave an error, or no picture. A retry sends the prompt again.
	CodeModelUnavailable       Code = "MODEL_UNAVAILABLE"          // The picker lacks the model. Nothing was sent.
	CodeModelNotSelected       Code = "MODEL_NOT_SELECTED"         // The picker did not keep the choice. Nothing was sent.
	CodeAttachmentRefused      Code = "ATTACHMENT_REFUSED"         // The app did not take a file. Nothing was sent.
	CodeUploadTimeout          Code = "UPLOAD_TIMEOUT"             // An upload did not end. Nothing was sent.
	CodeAnswerInvalid          Code = "ANSWER_INVALID"             // The answer does not fit its schema, even after repairs. A retry sends the prompt again.
	CodeNeedMissing            Code = "NEED_MISSING"               // A needed answer or field is not there. Nothing was sent.
	CodePromptTooLong          Code = "PROMPT_TOO_LONG"            // The filled-in prompt is past 2 MiB. Nothing was sent.
	CodeProjectNotFound        Code = "PROJECT_NOT_FOUND"          // The app would not open the project. Nothing was sent.
	CodeOptionUnavailable      Code = "OPTION_UNAVAILABLE"         // The app has no temporary chats, or no archive. Nothing was sent.
	CodeTooManyTabs            Code = "TOO_MANY_TABS"              // 32 tabs are kept for follow-ups already. Nothing was sent.
	CodeEditNotDistinct        Code = "EDIT_MUTATION_NOT_DISTINCT" // The suffix would not change what the page shows. Give cbq recover edit another.
	CodeEditEditorMismatch     Code = "EDIT_EDITOR_MISMATCH"       // The turn's editor does not hold the prompt. A retry sends the prompt again.
	CodeRecoveryNotApplicable  Code = "RECOVERY_NOT_APPLICABLE"    // The failed turn is not the last, has not failed, or the stage has run already.
	CodeRecoveryControlMissing Code = "RECOVERY_CONTROL_MISSING"   // The page lacks the stage's control.
	CodeSearchNoMatch          Code = "SEARCH_NO_MATCH"            // No result of the search fits the one to open.
	CodeSearchAmbiguous        Code = "SEARCH_AMBIGUOUS"           // Several results fit the one to open.
	CodeTabNotFound            Code = "TAB_NOT_FOUND"              // No tab fits.
	CodeTabAmbiguous           Code = "TAB_AMBIGUOUS"              // Several tabs fit.
)

// Codes of jobs that ended without an answer.
const (
	CodeSkipped                  Code = "SKIPPED"                    // A person, or a worker that skips failures, passed over it.
	CodeConversationNeverCreated Code = "CONVERSATION_NEVER_CREATED" // The job that would have started its conversation ended first. Retry that one, then this.
	CodeEarlierStepFailed        Code = "EARLIER_STEP_FAILED"        // A batch's step before it in its conversation was skipped for a failure. Retry the batch.
	CodeNeedFailed               Code = "NEED_FAILED"                // A job that it needs was skipped or cancelled. Retry that one first.
	CodeWithdrawn                Code = "WITHDRAWN"                  // Its row was edited or removed. To bring it back, restore the row and run the file.
	CodeAbandoned                Code = "ABANDONED"                  // A person gave it up, though its prompt may have been sent.
	CodeCancelled                Code = "CANCELLED"                  // A person cancelled it.
)

const (
	nextWait    = "cbq wait JOB"
	nextRetry   = "cbq retry JOB  (or: cbq skip JOB)"
	nextAmend   = "cbq amend JOB PROMPT && cbq retry JOB  (or: cbq skip JOB)"
	nextResolve = "cbq resolve JOB --sent | --not-sent | --abandon"
	nextBind    = "cbq resolve JOB --sent --conversation ID | --not-sent | --abandon"
)

type codeInfo struct {
	status Status
	next   string
}

var codes = map[Code]codeInfo{
	CodeBrowserUnreachable: {StatusWaiting, "cbq browser"},
	CodeBrowserLaneBusy:    {StatusWaiting, nextWait},
	CodeConversationBusy:   {StatusWaiting, nextWait},
	CodeTabBusy:            {StatusWaiting, nextWait},
	CodePageLoadFailed:     {StatusWaiting, nextWait},
	CodeResponseTimeout:    {StatusWaiting, nextWait},
	CodeAnswerStalled:      {StatusWaiting, nextWait},
	CodeWorkerError:        {StatusWaiting, "cbq doctor"},
	CodeReplicaBehind:      {StatusWaiting, nextWait},
	CodeUsageLimit:         {StatusWaiting, nextWait},
	CodeModelLimited:       {StatusWaiting, nextWait},
	CodeToolLimited:        {StatusWaiting, nextWait},
	CodeResearching:        {StatusWaiting, nextWait},
	CodePaced:              {StatusWaiting, nextWait},

	CodeUIBlocked:             {StatusNeedsRecovery, nextWait},
	CodeSignInRequired:        {StatusNeedsRecovery, nextWait},
	CodeChallenge:             {StatusNeedsRecovery, nextWait},
	CodePageUnresponsive:      {StatusNeedsRecovery, nextWait},
	CodePageNotRecognised:     {StatusNeedsRecovery, "cbq site learn  (or: cbq doctor)"},
	CodeControlMissing:        {StatusNeedsRecovery, "cbq site learn  (or: cbq doctor)"},
	CodeControlAmbiguous:      {StatusNeedsRecovery, "cbq site learn  (or: cbq doctor)"},
	CodeSendUncertain:         {StatusNeedsRecovery, nextResolve},
	CodeNewSessionIDUncertain: {StatusNeedsRecovery, nextBind},
	CodeAttributionMismatch:   {StatusNeedsRecovery, nextBind},
	CodeAttributionUnverified: {StatusNeedsRecovery, nextBind},
	CodeTurnMissing:           {StatusNeedsRecovery, "cbq resolve JOB --not-sent | --abandon"},
	CodeConversationLost:      {StatusNeedsRecovery, "cbq skip JOB  (or, for the job that started it: cbq retry JOB)"},
	CodeAnswerMissing:         {StatusNeedsRecovery, nextRetry},
	CodeAnswerInterrupted:     {StatusNeedsRecovery, nextRetry},
	CodeAnswerUnreadable:      {StatusNeedsRecovery, nextRetry},
	CodeAnswerTooLarge:        {StatusNeedsRecovery, "cbq resolve JOB --sent  (takes the page's answer; or: cbq skip JOB)"},
	CodePromptAltered:         {StatusNeedsRecovery, "cbq resolve JOB --sent  (takes this answer; or: cbq retry JOB)"},
	CodeLedgerBehind:          {StatusNeedsRecovery, "cbq recover queue --lane LANE --catch-up"},
	CodeWrongMode:             {StatusNeedsRecovery, nextWait},
	CodeWrongTool:             {StatusNeedsRecovery, "cbq resolve JOB --sent  (takes this answer; or: cbq retry JOB)"},
	CodeResearchQuestion:      {StatusNeedsRecovery, "cbq resolve JOB --sent  (then reply in its conversation, with --tool research)"},
	CodeModelDowngraded:       {StatusNeedsRecovery, "cbq resolve JOB --sent  (takes this answer; or: cbq retry JOB)"},
	CodeEditVersionUnverified: {StatusNeedsRecovery, "cbq resolve JOB --sent | --abandon"},
	CodeBranchUnverified:      {StatusNeedsRecovery, "cbq recover finish-branch JOB  (or: cbq resolve JOB --not-sent | --abandon)"},
	CodeBranched:              {StatusNeedsRecovery, "cbq retry JOB --in-branch  (or: cbq skip JOB)"},

	CodeAppError:               {StatusFailed, "cbq recover auto JOB  (or: cbq retry JOB, cbq skip JOB)"},
	CodeDraftMismatch:          {StatusFailed, nextRetry},
	CodeSendDisabled:           {StatusFailed, nextRetry},
	CodeConversationNotFound:   {StatusFailed, nextRetry},
	CodeTaskUnsupported:        {StatusFailed, "cbq skip JOB"},
	CodeToolUnavailable:        {StatusFailed, nextRetry},
	CodeToolFailed:             {StatusFailed, nextRetry},
	CodeModelUnavailable:       {StatusFailed, nextRetry},
	CodeModelNotSelected:       {StatusFailed, nextRetry},
	CodeAttachmentRefused:      {StatusFailed, nextRetry},
	CodeUploadTimeout:          {StatusFailed, nextRetry},
	CodeAnswerInvalid:          {StatusFailed, nextRetry},
	CodeNeedMissing:            {StatusFailed, nextAmend},
	CodePromptTooLong:          {StatusFailed, nextAmend},
	CodeProjectNotFound:        {StatusFailed, nextRetry},
	CodeOptionUnavailable:      {StatusFailed, nextRetry},
	CodeTooManyTabs:            {StatusFailed, nextRetry},
	CodeEditNotDistinct:        {StatusFailed, nextRetry},
	CodeEditEditorMismatch:     {StatusFailed, nextRetry},
	CodeRecoveryNotApplicable:  {StatusFailed, nextRetry},
	CodeRecoveryControlMissing: {StatusFailed, nextRetry},
	CodeSearchNoMatch:          {StatusFailed, "cbq page search QUERY --all"},
	CodeSearchAmbiguous:        {StatusFailed, "cbq page search QUERY --open INDEX"},
	CodeTabNotFound:            {StatusFailed, "cbq page tabs"},
	CodeTabAmbiguous:           {StatusFailed, "cbq page tabs"},

	CodeSkipped:                  {StatusSkipped, "cbq retry JOB"},
	CodeConversationNeverCreated: {StatusSkipped, "cbq conversations"},
	CodeEarlierStepFailed:        {StatusSkipped, "cbq retry JOB"},
	CodeNeedFailed:               {StatusSkipped, "cbq retry JOB"},
	CodeWithdrawn:                {StatusCancelled, "cbq batches"},
	CodeAbandoned:                {StatusSkipped, "cbq retry JOB"},
	CodeCancelled:                {StatusCancelled, "cbq retry JOB"},
}

// Codes lists every code in alphabetical order.
func Codes() []Code { return slices.Sorted(maps.Keys(codes)) }

// Status is the status that the code gives a job.
func (c Code) Status() Status { return codes[c].status }

// Passes reports whether a hold with this code ends with nothing for a person to do.
func (c Code) Passes() bool { return c.Status() == StatusWaiting && codes[c].next == nextWait }

// Next is the command that a person would run about a job with this code.
func (c Code) Next(jobID, lane string) string {
	return strings.NewReplacer("JOB", jobID, "LANE", lane).Replace(codes[c].next)
}
