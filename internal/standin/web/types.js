// The shapes that the page's modules share. This file is never loaded.

/**
 * The server's Options, under their Go names. A gate is true when it is set.
 * @typedef {object} Options
 * @property {string} Layout
 * @property {boolean} OpaqueStream
 * @property {boolean} HideStream
 * @property {boolean} HideRecord
 * @property {boolean} TreeRecord
 * @property {string} Code
 * @property {string} UnitKeys
 * @property {string} TurnTag
 * @property {boolean} NoMessageIDs
 * @property {boolean} NoTurnIDs
 * @property {boolean} Japanese
 * @property {boolean} Cyrillic
 * @property {string} Editor
 * @property {boolean} NoLiteralMark
 * @property {boolean} AlterPrompt
 * @property {boolean | null} IDGate
 * @property {number} Mounted
 * @property {number} PageSize
 * @property {number} FoldAt
 * @property {string} RestoreDraft
 * @property {number} RestoreAfter nanoseconds
 * @property {boolean | null} RestoreGate
 * @property {boolean} IgnoreSend
 * @property {boolean | null} TurnGate
 * @property {number} DraftLimit
 * @property {number} EditorLimit
 * @property {boolean} SendDisabled
 * @property {{Lacking: string[] | null, Disabled: string[] | null, Forced: string[] | null, Chips: boolean}} Tools
 * @property {string} Picker
 * @property {string} Model
 * @property {string} Effort
 * @property {string} Mode
 * @property {string[] | null} Models
 * @property {string[] | null} Efforts
 * @property {string[] | null} Locked
 * @property {string[] | null} Limited
 * @property {number} UploadMarkAfter nanoseconds
 * @property {number} PasteChipAt
 * @property {boolean} PickerForgets
 * @property {boolean} TemporaryKeepsRoute
 * @property {boolean} NoTemporary
 * @property {boolean} OlderSearch
 * @property {boolean} BranchSubmenu
 * @property {boolean} BranchNewTab
 * @property {boolean} BranchProvisional
 * @property {string[] | null} Remove
 * @property {string[] | null} Duplicate
 */

/** @typedef {{id: string, title: string, project: string}} Link */

/** @typedef {{Title: string, URL: string}} Citation */

/**
 * A visible part of an answer.
 * @typedef {object} Message
 * @property {string} id
 * @property {string} kind "text", "image", "gallery", "canvas", "widget", "task", "label", "remark" or "reasoning"
 * @property {string} text
 * @property {string} html
 * @property {string} model
 * @property {Record<string, Citation>} [sources]
 * @property {string} [file] a gallery's picture on the server
 * @property {boolean} [more] another picture is to follow
 * @property {string} [source] the same in the page, once it has loaded
 * @property {boolean} [stale] the text is ahead of the HTML
 */

/**
 * A prompt and its answer.
 * @typedef {object} Turn
 * @property {string} id the user message's
 * @property {string} prompt
 * @property {Message[]} messages
 * @property {string} ending empty while the reply is under way
 * @property {string} problem
 * @property {string} [outcome] the ending that the messages so far point to
 * @property {string[] | null} [files] the names of the attachments
 * @property {Turn[] | null} [versions] the superseded ones, oldest first
 * @property {{id: string, title: string} | null} [branchedFrom]
 * @property {boolean} [justSent] the turn's state reads "complete" for now
 * @property {boolean} [editing]
 * @property {boolean} [stopHidden]
 * @property {boolean} [actionsShown]
 * @property {boolean} [abandoned] the page has given up on the reply
 * @property {boolean} [stopWanted] Stop was pressed before the server named the conversation
 * @property {boolean} [unfolded]
 * @property {boolean} [answerChanged] since it was last drawn
 * @property {boolean} [promptChanged] since it was last drawn
 */

/** @typedef {() => Promise<{turns: Turn[], older?: Older} | undefined>} Older loads the turns before those that the page has */

/**
 * What the page shows. Each navigation makes a new one.
 * @typedef {object} Thread
 * @property {string} id empty until the server names it
 * @property {string} project
 * @property {Turn[]} turns
 * @property {Older} [older]
 * @property {boolean} loading
 * @property {boolean} [temporary]
 * @property {boolean} [archived]
 * @property {AbortController} left aborted when the page moves on
 */

/**
 * A stretch of the draft. Literal text is not escaped as Markdown. One with a hint is a tool's pill, and has no text.
 * @typedef {{text: string, literal: boolean, hint?: string}} Run
 */

/**
 * @typedef {object} Editor
 * @property {HTMLElement} element
 * @property {() => Run[]} read
 * @property {(text: string) => void} write replaces the draft with literal text
 * @property {(hint: string) => void} [mention] adds a tool's pill: in September at the caret, and before that at the start
 */

/**
 * @typedef {object} EditorHooks
 * @property {Record<string, string>} attributes
 * @property {() => void} changed
 * @property {() => void} enter
 * @property {(data: DataTransfer) => boolean} paste true if the page took the paste for itself
 */

export {};
