// Package chaos holds the test that runs real cbq processes under random faults, and the judge that says
// whether the guarantee held. "make chaos" runs it at length; docs/reliability.md gives the method.
package chaos
