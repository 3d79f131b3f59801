package tasks

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// A tab chat is a conversation that has no address: a temporary chat, or any chat of an app that gives none. It lasts
// only while its tab shows it, and cbq makes its id from that tab and its document.

const tabChatLength = len("tab-12345678-123456789012")

// TabChatID names the tab chat that a document may hold.
func TabChatID(tab, document string) string {
	return fmt.Sprintf("%s%.6x", tabChatPrefix(tab), sha256.Sum256([]byte(document)))
}

// IsTabChat reports whether a conversation's id is that of a tab chat.
func IsTabChat(id string) bool { return len(id) == tabChatLength && strings.HasPrefix(id, "tab-") }

// IsChatOfTab reports whether a conversation is a tab chat that was started in the tab with this id.
func IsChatOfTab(id, tab string) bool { return strings.HasPrefix(id, tabChatPrefix(tab)) }

func tabChatPrefix(tab string) string { return fmt.Sprintf("tab-%.8s-", strings.ToLower(tab)) }
