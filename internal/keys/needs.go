package keys

// Untold is a sorted set of the jobs that have ended, and whose waiters have not all been told yet.
const Untold = prefix + "untold"

// Waiters is a sorted set of the jobs that wait for one.
func Waiters(id string) string { return prefix + "waiters:" + id }
