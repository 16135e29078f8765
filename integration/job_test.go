package integration

import (
	"errors"
	"testing"

	"github.com/berth/berth/api"
)

func TestWaitingForAJob(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.declare("h1", "h2")
	c.berth("place", "build", "--replicas", "2", "--retries", "1")
	wait := c.beginWaiting("wait build").says("0 done, 2 placed")
	c.prints("report done build/0", "build/0 is done on h1")
	if out := c.run("move", "build/1"); out.code != 2 {
		t.Errorf("a job's replica moved without --force: %+v", out)
	}
	c.berth("move", "build/1", "--force")
	c.berth("fail", "build/1", "--message", "exit 1")
	wait.says("this is retry 1 of 1")
	c.berth("fail", "build/1", "--message", "exit 2")
	wait.exits(1, "the job has failed: 1 done, 1 failed", ": exit 2")
	c.beginWaiting("wait build").exits(1, "build/1 failed 2 times", "exit 2")
	c.prints("get workloads", "DONE FAILED", "build 2 0 0 1 1")
	c.prints("describe workload build", "Ended:", "Failures: build/1 failed 2 times")
	c.beginWaiting("wait nothing").exits(2, "there is no workload nothing")
	c.beginWaiting("rollout status build").exits(2, "has no update")
}

func TestWaitingDoesNotMissAJobThatIsDeletedAsItEnds(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.declare("h1")
	for _, run := range []struct {
		health, says string
		code         int
	}{{"failed", "once/0 failed on h1: the end", 1}, {"done", "the job is done", 0}} {
		apply := c.beginWaiting("apply --wait -f " + c.fileWith("{kind: Workload, name: once, job: {keep: 0s}}")).says("0 done")
		wait := c.beginWaiting("wait once").says("0 done")
		c.berth("report", run.health, "once/0", "--message", "the end")
		apply.exits(run.code, run.says)
		wait.exits(run.code, run.says)
		c.await(func() error {
			if _, err := c.api.Workload(c.ctx, "once"); !errors.Is(err, api.CodeNotFound) {
				return errors.New("the job is still there")
			}
			return nil
		})
		c.beginWaiting("wait once").exits(run.code, "has been deleted", run.says)
	}
	c.berth("place", "once", "--job")
	wait := c.beginWaiting("wait once").says("0 done")
	c.berth("delete", "workload", "once")
	wait.exits(1, "it was deleted")
	c.beginWaiting("wait once").exits(2, "there is no workload once")
}
