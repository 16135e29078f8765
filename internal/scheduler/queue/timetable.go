package queue

// Timetable has at most one time for each name. The zero Timetable is empty.
type Timetable struct {
	times  map[string]int64
	byTime sortedSet[entry]
}

type entry struct {
	at   int64
	name string
}

// Set gives a name a time in place of any that it had.
func (t *Timetable) Set(name string, at int64) {
	if t.times == nil {
		earlier := func(a, b entry) bool { return a.at < b.at || a.at == b.at && a.name < b.name }
		t.times, t.byTime = map[string]int64{}, newSortedSet(earlier)
	}
	t.Delete(name)
	t.times[name] = at
	t.byTime.Set(entry{at, name})
}

// SetIfSooner gives a name a time, unless it has an earlier one.
func (t *Timetable) SetIfSooner(name string, at int64) {
	if earlier, set := t.times[name]; !set || at < earlier {
		t.Set(name, at)
	}
}

// Delete forgets a name.
func (t *Timetable) Delete(name string) {
	if at, ok := t.times[name]; ok {
		delete(t.times, name)
		t.byTime.Delete(entry{at, name})
	}
}

// Due returns the name with the earliest time, if that time has come.
func (t *Timetable) Due(now int64) (name string, ok bool) {
	if len(t.times) == 0 {
		return "", false
	}
	first, _ := t.byTime.Min()
	return first.name, first.at <= now
}
