package openai

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"cbq/enqueue"
	"cbq/internal/completion"
	"cbq/internal/ledger/callers"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

const (
	roleSystem    = "system"
	roleUser      = "user"
	roleAssistant = "assistant"
)

// item is a message as a request has it.
type item struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Role      string          `json:"role"`
	Name      string          `json:"name"` // of the speaker
	Content   json.RawMessage `json:"content"`
	ToolCalls json.RawMessage `json:"tool_calls"`
}

// part is a piece of an item's content.
type part struct {
	Type     string          `json:"type"`
	Text     string          `json:"text"`
	Refusal  string          `json:"refusal"`
	ImageURL json.RawMessage `json:"image_url"` // an address, or in a chat completion an object with one
	FileURL  string          `json:"file_url"`
	FileData string          `json:"file_data"`
	FileID   string          `json:"file_id"`
	Filename string          `json:"filename"`
	File     *part           `json:"file"` // a chat completion has the last three in here
}

type message struct {
	role, text string
	files      []*file
}

type file struct {
	enqueue.InlineFile
	sum string
}

func newFile(name string, content []byte) *file {
	return &file{enqueue.InlineFile{Name: name, Content: content}, fmt.Sprintf("%x", sha256.Sum256(content))}
}

// fileReader reads messages with the files and the answers that they refer to. It fetches no URL.
type fileReader struct {
	ctx     context.Context
	view    inspect.View
	uploads map[string]*file // those that have been read, by id
}

func (s *server) fileReader(ctx context.Context) *fileReader {
	return &fileReader{ctx, s.view, map[string]*file{}}
}

func (f *fileReader) messages(items []item, param string) (messages []message, err error) {
	for i, it := range items {
		if it.Type == "reasoning" || it.Type == "web_search_call" { // another server's notes on its way to an answer
			continue
		}
		m, err := f.message(it, fmt.Sprintf("%s[%d]", param, i))
		if err != nil {
			return nil, err
		}
		if strings.TrimSpace(m.text) != "" || len(m.files) > 0 || m.role == roleAssistant {
			if it.Name != "" && m.role != roleAssistant { // an answer must stay as it was given, to be known again
				m.text = it.Name + ": " + m.text
			}
			messages = append(messages, m)
		}
	}
	if _, fresh := split(messages); !slices.ContainsFunc(fresh, func(m message) bool { return m.role == roleUser }) {
		return nil, badf(param, "%s must end with a message from the user that is not empty", param)
	}
	return messages, nil
}

func (f *fileReader) message(it item, param string) (m message, err error) {
	if it.Type == "item_reference" || it.Type+it.Role == "" && it.ID != "" {
		job, err := f.view.Job(f.ctx, strings.TrimPrefix(it.ID, completion.MessagePrefix))
		if isNotFound(err) || err == nil && job.Status != tasks.StatusDone {
			return m, badf(param, "cbq holds no answer with the id %q; send its text", it.ID)
		} else if err != nil {
			return m, err
		}
		return message{role: roleAssistant, text: completion.Text(job.Job)}, nil
	}
	m.role = strings.Replace(it.Role, "developer", roleSystem, 1)
	if !slices.Contains([]string{roleSystem, roleUser, roleAssistant}, m.role) || given(it.ToolCalls) {
		return m, unsupported(param, "a chat page takes messages of system, developer, user and assistant, and nothing of tools")
	}
	if it.Content == nil || json.Unmarshal(it.Content, &m.text) == nil {
		return m, nil
	}
	var parts []part
	if json.Unmarshal(it.Content, &parts) != nil {
		return m, badf(param+".content", "the content of %s is neither text nor a list of parts", param)
	}
	var texts []string
	for i, p := range parts {
		switch param := fmt.Sprintf("%s.content[%d]", param, i); p.Type {
		case "text", "input_text", "output_text", "refusal":
			texts = append(texts, p.Text+p.Refusal)
		case "image_url", "input_image", "file", "input_file":
			attached, err := f.file(*cmp.Or(p.File, &p), param)
			if err != nil {
				return m, err
			}
			m.files = append(m.files, attached)
		default:
			return m, unsupported(param, fmt.Sprintf("a chat page takes text, images and files, and not %q", p.Type))
		}
	}
	m.text = paragraphs(texts...)
	return m, nil
}

// extensions are for files that come without a name. The app goes by that.
var extensions = map[string]string{
	"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp", "application/pdf": ".pdf", "text/plain": ".txt",
}

func (f *fileReader) file(p part, param string) (*file, error) {
	if p.FileID != "" {
		return f.upload(p.FileID, param)
	}
	var image struct{ URL string }
	if json.Unmarshal(p.ImageURL, &image.URL) != nil {
		_ = json.Unmarshal(p.ImageURL, &image) // anything else is no address
	}
	address, data := cmp.Or(image.URL, p.FileURL), p.FileData
	if strings.HasPrefix(data, "data:") || strings.Contains(data[:min(len(data), 10)], "://") {
		address = data
	}
	if address != "" {
		head, rest, _ := strings.Cut(address, ",")
		if data = rest; !strings.HasPrefix(head, "data:") || !strings.HasSuffix(head, ";base64") {
			return nil, unsupported(param, "cbq fetches no URL; give the content as a data: URL in base64")
		}
	}
	content, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(data, "=\r\n"))
	if err != nil || len(content) == 0 {
		return nil, badf(param, "%s has no content in base64", param)
	}
	attached := newFile(baseName(p.Filename), content)
	if p.Filename == "" {
		kind, _, _ := strings.Cut(http.DetectContentType(content), ";")
		attached.Name = "file-" + attached.sum[:8] + extensions[kind]
	}
	return attached, nil
}

// baseName drops the folders that a caller's machine has put before a file's name.
func baseName(name string) string { return path.Base(strings.ReplaceAll(name, `\`, "/")) }

func (f *fileReader) upload(id, param string) (*file, error) {
	if f.uploads[id] == nil {
		about, content, err := readFile(f.ctx, f.view, id, true)
		if isNotFound(err) {
			return nil, badf(param, "%v", err)
		} else if err != nil {
			return nil, err
		}
		f.uploads[id] = newFile(about.Name, content)
	}
	return f.uploads[id], nil
}

// noteUse ties the uploads that were read to what was made of them, so that they are forgotten with it.
func (f *fileReader) noteUse(use callers.UploadUse) error {
	for id := range f.uploads {
		if err := f.view.UseUpload(f.ctx, id, use); err != nil {
			return err
		}
	}
	return nil
}

// split parts messages after the last answer.
func split(messages []message) (earlier, fresh []message) {
	at := len(messages)
	for at > 0 && messages[at-1].role != roleAssistant {
		at--
	}
	return messages[:at], messages[at:]
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), "\n\n")
}

// plain is a text without what a client may change as it keeps it.
func plain(text string) string {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) == nil {
		return compact.String()
	}
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
}

// digest is a short hash of some texts.
func digest(texts ...string) string {
	hash := sha256.New()
	for _, text := range texts {
		fmt.Fprintf(hash, "%d:%s", len(text), text)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// chain is the digest of a history that goes on with these messages.
func chain(history string, messages ...message) string {
	for _, m := range messages {
		texts := []string{history, m.role, plain(m.text)}
		for _, f := range m.files {
			texts = append(texts, f.sum)
		}
		history = digest(texts...)
	}
	return history
}
