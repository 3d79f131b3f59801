package site

import (
	"cbq/tasks"
)

// pageRules is the part of a profile that the page's script works from. It gives the script its
// types too; see TestScriptIsCheckedAgainstTheRules.
type pageRules struct {
	Origin    string `json:"origin"`
	Active    string `json:"active"`
	Chats     string `json:"chats"`
	Dialog    string `json:"dialog"`
	Composers map[string]struct {
		CSS    string `json:"css"`
		Insert string `json:"insert"`
	} `json:"composers"`
	LiteralMark string             `json:"literal_mark"`
	Controls    map[string]control `json:"controls"`
	Picker      pickerRules        `json:"picker"`
	Attachments attachmentRules    `json:"attachments"`
	Tools       toolRules          `json:"tools"`
	Rework      reworkRules        `json:"rework"`
	Thread      struct {
		Turn           string   `json:"turn"`
		UserTurn       string   `json:"user_turn"`
		User           string   `json:"user"`
		Assistant      string   `json:"assistant"`
		Prompt         string   `json:"prompt"`
		PromptNoise    string   `json:"prompt_noise"`
		PromptMarkdown bool     `json:"prompt_markdown"`
		Folded         string   `json:"folded"`
		Loading        string   `json:"loading"`
		Answer         string   `json:"answer"`
		Finished       string   `json:"finished"`
		Unfinished     string   `json:"unfinished"`
		Writing        string   `json:"writing"`
		Error          string   `json:"error"`
		ErrorControl   string   `json:"error_control"`
		ErrorAfter     string   `json:"error_after"`
		MessageIDs     []string `json:"message_ids"`
		TurnMessageID  string   `json:"turn_message_id"`
		TurnID         string   `json:"turn_id"`
		ConversationID string   `json:"conversation_id"`
		Whole          bool     `json:"whole"` // every turn is always mounted
	} `json:"thread"`
	Alarms struct {
		Watch bool     `json:"watch"`
		Usual []string `json:"usual"`
	} `json:"alarms"`
	Blockers map[string]struct {
		Code   tasks.Code `json:"code"`
		What   string     `json:"what"`
		CSS    string     `json:"css"`
		Text   string     `json:"text"`
		Title  string     `json:"title"`
		Close  control    `json:"close,omitempty"`
		Escape bool       `json:"escape"`
	} `json:"blockers"`
	Status    statusRules   `json:"status"`
	Artifacts artifactRules `json:"artifacts"`
	Search    searchRules   `json:"search"`
	Archive   archiveRules  `json:"archive"`
}

// control lists the ways to find one control.
type control []struct {
	CSS   string `json:"css"`
	Label string `json:"label"`
}

type pickerRules struct {
	Opener       control `json:"opener"`
	ModelRow     string  `json:"model_row"`
	ViewToggle   string  `json:"view_toggle"`
	EffortFlyout string  `json:"effort_flyout"`
	ProFlyout    string  `json:"pro_flyout"`
	FlyoutMode   string  `json:"flyout_mode"`
	Slider       string  `json:"slider"`
	StepNoise    string  `json:"step_noise"`
	Tick         string  `json:"tick"`
	Locked       string  `json:"locked"`
}

type attachmentRules struct {
	Input      string  `json:"input"`
	Chip       string  `json:"chip"`
	Name       string  `json:"name"`
	Uploading  string  `json:"uploading"`
	Remove     control `json:"remove"`
	Expand     control `json:"expand"`
	Pasted     string  `json:"pasted"`
	PasteLimit uint    `json:"paste_limit"`
	Alert      string  `json:"alert"`
}

type reworkRules struct {
	Editor      string             `json:"editor"`
	Viewer      string             `json:"viewer"`
	Version     string             `json:"version"`
	Divider     string             `json:"divider"`
	DividerText string             `json:"divider_text"`
	Controls    map[string]control `json:"controls"`
}

type statusRules struct {
	Progress   string `json:"progress"`
	Attachment string `json:"attachment"`
	Escapable  string `json:"escapable"`
}

type artifactRules struct {
	Image    string   `json:"image"`
	File     string   `json:"file"`
	FileLink caseless `json:"file_link"`
	Download control  `json:"download"`
}

type searchRules struct {
	Open    control `json:"open"`
	Dialog  string  `json:"dialog"`
	Input   string  `json:"input"`
	Row     string  `json:"row"`
	RowID   string  `json:"row_id"`
	Title   string  `json:"title"`
	Snippet string  `json:"snippet"`
	Loading string  `json:"loading"`
	Empty   control `json:"empty"`
}

type archiveRules struct {
	Menu    control `json:"menu"`
	Item    control `json:"item"`
	Restore control `json:"restore"`
}

// CanArchive reports whether the profile says how to archive a conversation.
func (p *Profile) CanArchive() bool {
	return len(p.Page.Archive.Menu) > 0 && len(p.Page.Archive.Item) > 0
}

// ScriptRules returns, for JSON, all that the page's script works from.
func (p *Profile) ScriptRules() any { return map[string]any{"page": p.Page, "markdown": p.Markdown} }
