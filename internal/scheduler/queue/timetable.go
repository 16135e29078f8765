package queue

// Timetable has at most one time for each name or id. The zero Timetable is empty.
type Timetable[K string | uint64] struct {
	times  map[K]int64
	byTime sortedSet[entry[K]]
}

type entry[K string | uint64] struct {
	at   int64
	name K
}

// Set gives a name a time in place of any that it had.
func (t *Timetable[K]) Set(name K, at int64) {
	if t.times == nil {
		earlier := func(a, b entry[K]) bool { return a.at < b.at || a.at == b.at && a.name < b.name }
		t.times, t.byTime = map[K]int64{}, newSortedSet(earlier)
	}
	t.Delete(name)
	t.times[name] = at
	t.byTime.Set(entry[K]{at, name})
}

// SetIfSooner gives a name a time, unless it has an earlier one.
func (t *Timetable[K]) SetIfSooner(name K, at int64) {
	if earlier, set := t.times[name]; !set || at < earlier {
		t.Set(name, at)
	}
}

// Len returns the number of names.
func (t *Timetable[K]) Len() int { return len(t.times) }

// Delete forgets a name.
func (t *Timetable[K]) Delete(name K) {
	if at, ok := t.times[name]; ok {
		delete(t.times, name)
		t.byTime.Delete(entry[K]{at, name})
	}
}

// Due returns the name with the earliest time, if that time has come.
func (t *Timetable[K]) Due(now int64) (name K, ok bool) {
	if len(t.times) == 0 {
		return name, false
	}
	first, _ := t.byTime.Min()
	return first.name, first.at <= now
}
