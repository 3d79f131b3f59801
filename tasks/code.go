package tasks

import (
	"maps"
	"slices"
	"strings"
)

// Code is the stable name of a hold, a failure or an early end.
type Code string

// Codes of holds that time cures.
const (
	CodeBrowserUnreachable Code = "BROWSER_UNREACHABLE"
	CodeBrowserLaneBusy    Code = "BROWSER_LANE_BUSY"
	CodeConversationBusy   Code = "CONVERSATION_BUSY"
	CodeTabBusy            Code = "TAB_BUSY"
	CodePageLoadFailed     Code = "PAGE_LOAD_FAILED"
	CodeResponseTimeout    Code = "RESPONSE_TIMEOUT"
	CodeAnswerStalled      Code = "ANSWER_STALLED"
	CodeWorkerError        Code = "WORKER_ERROR"
	CodeReplicaBehind      Code = "REPLICA_BEHIND"
	CodeUsageLimit         Code = "USAGE_LIMIT"
	CodeModelLimited       Code = "MODEL_LIMITED"
	CodeToolLimited        Code = "TOOL_LIMITED"
	CodeResearching        Code = "RESEARCHING"
	CodePaced              Code = "PACED"
)

// Codes of holds that may need a person.
const (
	CodeUIBlocked             Code = "UI_BLOCKED"
	CodeSignInRequired        Code = "SIGN_IN_REQUIRED"
	CodeChallenge             Code = "CHALLENGE_PRESENT"
	CodePageUnresponsive      Code = "PAGE_UNRESPONSIVE"
	CodePageNotRecognised     Code = "PAGE_NOT_RECOGNISED"
	CodeControlMissing        Code = "CONTROL_MISSING"
	CodeControlAmbiguous      Code = "CONTROL_AMBIGUOUS"
	CodeSendUncertain         Code = "SEND_UNCERTAIN"
	CodeNewSessionIDUncertain Code = "NEW_SESSION_ID_UNCERTAIN"
	CodeAttributionMismatch   Code = "NEW_SESSION_ATTRIBUTION_MISMATCH"
	CodeAttributionUnverified Code = "NEW_SESSION_ATTRIBUTION_UNVERIFIED"
	CodeTurnMissing           Code = "TURN_MISSING"
	CodeConversationLost      Code = "CONVERSATION_LOST"
	CodeAnswerMissing         Code = "ANSWER_MISSING"
	CodeAnswerInterrupted     Code = "ANSWER_INTERRUPTED"
	CodeAnswerUnreadable      Code = "ANSWER_UNREADABLE"
	CodeAnswerTooLarge        Code = "ANSWER_TOO_LARGE"
	CodePromptAltered         Code = "PROMPT_ALTERED"
	CodeLedgerBehind          Code = "LEDGER_BEHIND"
	CodeWrongMode             Code = "WRONG_MODE"
	CodeWrongTool             Code = "WRONG_TOOL"
	CodeResearchQuestion      Code = "RESEARCH_QUESTION"
	CodeModelDowngraded       Code = "MODEL_DOWNGRADED"
	CodeEditVersionUnverified Code = "EDIT_VERSION_UNVERIFIED"
	CodeBranchUnverified      Code = "BRANCH_UNVERIFIED"
	CodeBranched              Code = "BRANCHED"
)

// Codes of failures.
const (
	CodeAppError               Code = "APP_ERROR"
	CodeDraftMismatch          Code = "DRAFT_MISMATCH"
	CodeSendDisabled           Code = "SEND_DISABLED"
	CodeConversationNotFound   Code = "CONVERSATION_NOT_FOUND"
	CodeTaskUnsupported        Code = "TASK_UNSUPPORTED"
	CodeToolUnavailable        Code = "TOOL_UNAVAILABLE"
	CodeToolFailed             Code = "TOOL_FAILED"
	CodeModelUnavailable       Code = "MODEL_UNAVAILABLE"
	CodeModelNotSelected       Code = "MODEL_NOT_SELECTED"
	CodeAttachmentRefused      Code = "ATTACHMENT_REFUSED"
	CodeUploadTimeout          Code = "UPLOAD_TIMEOUT"
	CodeAnswerInvalid          Code = "ANSWER_INVALID"
	CodeNeedMissing            Code = "NEED_MISSING"
	CodePromptTooLong          Code = "PROMPT_TOO_LONG"
	CodeProjectNotFound        Code = "PROJECT_NOT_FOUND"
	CodeOptionUnavailable      Code = "OPTION_UNAVAILABLE"
	CodeTooManyTabs            Code = "TOO_MANY_TABS"
	CodeEditNotDistinct        Code = "EDIT_MUTATION_NOT_DISTINCT"
	CodeEditEditorMismatch     Code = "EDIT_EDITOR_MISMATCH"
	CodeRecoveryNotApplicable  Code = "RECOVERY_NOT_APPLICABLE"
	CodeRecoveryControlMissing Code = "RECOVERY_CONTROL_MISSING"
	CodeSearchNoMatch          Code = "SEARCH_NO_MATCH"
	CodeSearchAmbiguous        Code = "SEARCH_AMBIGUOUS"
	CodeTabNotFound            Code = "TAB_NOT_FOUND"
	CodeTabAmbiguous           Code = "TAB_AMBIGUOUS"
)

// Codes of jobs that ended without an answer.
const (
	CodeSkipped                  Code = "SKIPPED"
	CodeConversationNeverCreated Code = "CONVERSATION_NEVER_CREATED"
	CodeEarlierStepFailed        Code = "EARLIER_STEP_FAILED"
	CodeNeedFailed               Code = "NEED_FAILED"
	CodeWithdrawn                Code = "WITHDRAWN"
	CodeAbandoned                Code = "ABANDONED"
	CodeCancelled                Code = "CANCELLED"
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
	CodePageNotRecognised:     {StatusNeedsRecovery, "cbq worker --site FILE"},
	CodeControlMissing:        {StatusNeedsRecovery, "cbq worker --site FILE"},
	CodeControlAmbiguous:      {StatusNeedsRecovery, "cbq worker --site FILE"},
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
