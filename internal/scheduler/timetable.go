package scheduler

// Timetable has at most one time for each name. The zero Timetable is empty.
type Timetable struct {
	times map[string]int64
	queue queue[appointment]
}

type appointment struct {
	at   int64
	name string
}

// Set gives a name a time in place of any that it had.
func (t *Timetable) Set(name string, at int64) {
	if t.times == nil {
		earlier := func(a, b appointment) bool { return a.at < b.at || a.at == b.at && a.name < b.name }
		t.times, t.queue = map[string]int64{}, newQueue(earlier)
	}
	t.Delete(name)
	t.times[name] = at
	t.queue.Set(appointment{at, name})
}

// Delete forgets a name.
func (t *Timetable) Delete(name string) {
	if at, ok := t.times[name]; ok {
		delete(t.times, name)
		t.queue.Delete(appointment{at, name})
	}
}

// Due returns the name with the earliest time, if that time has come.
func (t *Timetable) Due(now int64) (name string, ok bool) {
	if len(t.times) == 0 {
		return "", false
	}
	first, _ := t.queue.Min()
	return first.name, first.at <= now
}
