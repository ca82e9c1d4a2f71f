package lab

import "sync"

// cachedFile is a log segment as the cache sees it.
type cachedFile struct {
	// coldBelow is the offset up to which what was written has left the cache. The cache's lock guards it.
	coldBelow int64
	// drop makes the kernel forget a range, so that the next read of it reaches the volume.
	drop func(offset, length int64)
}

type extent struct {
	file           *cachedFile
	offset, length int64
	written        bool
}

// cache bounds the page cache in front of one volume. The kernel holds the
// pages, which keeps reads at the tip cheap; this decides when they go, oldest
// first. Cold reads enter it too, and push the tip out as they would in production.
type cache struct {
	mu          sync.Mutex
	size, bound int64
	oldestFirst []extent
}

func (c *cache) add(e extent) {
	c.oldestFirst = append(c.oldestFirst, e)
	c.size += e.length
}

func (c *cache) wrote(file *cachedFile, offset, length int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file.coldBelow = min(file.coldBelow, offset) // after a truncation
	c.add(extent{file, offset, length, true})
}

// missed is told of a read that the kernel could not serve, and returns how
// much of it has to come from the volume. The rest is the kernel's own affair,
// such as the half-written page at the end of a log.
func (c *cache) missed(file *cachedFile, offset, length int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	cold := max(0, min(length, file.coldBelow-offset))
	if cold > 0 {
		c.add(extent{file, offset, cold, false})
	}
	return cold
}

// evict brings the cache back within its bound. It must not be called while
// a request is being served: dropping a page waits for reads of it.
func (c *cache) evict() {
	for _, evicted := range c.takeExcess() {
		evicted.file.drop(evicted.offset, evicted.length)
	}
}

// takeExcess removes the oldest extents until the rest fit. Since each drop is a system call, it joins
// those that follow one another in a file. What lies between two others may still be in the cache.
func (c *cache) takeExcess() []*extent {
	type stream struct {
		file    *cachedFile
		written bool
	}
	var excess []*extent
	latest := map[stream]*extent{}
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.size > c.bound {
		oldest := c.oldestFirst[0]
		c.oldestFirst = c.oldestFirst[1:]
		c.size -= oldest.length
		if oldest.written {
			oldest.file.coldBelow = oldest.offset + oldest.length
		}
		key := stream{oldest.file, oldest.written}
		if earlier := latest[key]; earlier != nil && earlier.offset+earlier.length == oldest.offset {
			earlier.length += oldest.length
			continue
		}
		latest[key] = &oldest
		excess = append(excess, &oldest)
	}
	return excess
}
