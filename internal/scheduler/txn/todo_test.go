package txn

import (
	"reflect"
	"slices"
	"testing"
)

func TestSavepointCoversEveryListOfTodo(t *testing.T) {
	var todo Todo
	lists := todo.lists()
	for field, value := range reflect.ValueOf(&todo).Elem().Fields() {
		list, isList := reflect.NewAt(field.Type, value.Addr().UnsafePointer()).Interface().(rewindable)
		if !isList || !slices.Contains(lists[:], list) {
			t.Errorf("Todo.%s is not in Todo.lists, so a rollback would not restore it", field.Name)
		}
	}
}

func TestListDropsOnlyARepeatOfTheLastItemWaiting(t *testing.T) {
	var l List[int]
	for _, item := range []int{1, 1, 2, 1} {
		l.Push(item)
	}
	first := l.Take()
	l.Push(1)
	if second := l.Take(); !slices.Equal(first, []int{1, 2, 1}) || !slices.Equal(second, []int{1}) || !l.Empty() {
		t.Errorf("took %v and then %v", first, second)
	}
}
