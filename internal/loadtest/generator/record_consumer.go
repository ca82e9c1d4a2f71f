package generator

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// reserveHeap makes the collector run less often for the rest of the process. franz-go allocates each fetch anew, and
// with next to nothing live, a collection would follow every one. The reserve is never written, so it is not resident.
var reserveHeap = sync.OnceValue(func() []byte { return make([]byte, 64<<20) })

// newRecordConsumer makes a member that reads through franz-go, record by record.
func newRecordConsumer(plan *Plan, group int) (*member, error) {
	reserveHeap()
	m := &member{}
	m.consume = m.poll
	return m, m.join(plan, group, func(ctx context.Context, client *kgo.Client, _ map[string][]int32, lost bool) {
		// Without this commit, the next owner would read the last seconds again.
		if !lost {
			_ = client.CommitUncommittedOffsets(ctx)
		}
	})
}

func (m *member) poll(ctx context.Context, clock *clock) {
	var readings []reading
	for {
		fetches := m.client.PollRecords(ctx, m.plan.Consumer.MaxPollRecords)
		if ctx.Err() != nil {
			return
		}
		now := clock.now()
		fetches.EachError(func(_ string, _ int32, err error) {
			m.fail("fetching: "+err.Error(), 1, false)
		})
		readings = readings[:0]
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			read := reading{topic: m.topics[p.Topic], at: now, records: 1}
			for _, r := range p.Records {
				read.due = clock.dueOf(r.Timestamp.UnixMilli())
				read.bytes = int64(len(r.Value))
				readings = addReading(readings, read)
			}
		})
		m.read(readings)
		if !m.plan.Consumer.AutoCommit && len(readings) > 0 {
			m.commitAsync(func(ctx context.Context) { _ = m.client.CommitUncommittedOffsets(ctx) })
		}
	}
}
