package keys

// Uploads is a sorted set of the ids of what callers have left with a server, by microsecond.
const Uploads = prefix + "uploads"

// Upload is a hash: about, content, and a field for each job or batch that was made of it.
func Upload(id string) string { return prefix + "upload:" + id }

// Memo is a sorted set, by microsecond, of the keys or the jobs that a request's digest leads to.
func Memo(name string) string { return prefix + "memo:" + name }
