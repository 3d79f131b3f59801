// Package e2e holds the tests that run the cbq binary as a user would, and judge it by what the chat
// app's server received. It has no code of its own.
package e2e
